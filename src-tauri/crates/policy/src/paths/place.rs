//! The folders that a call's paths are measured against.

use crate::arg::{UNKNOWN, has_marker};
use crate::wildcard::fold;
use crate::words::pieces;
use crate::{Call, Disk, Source, Surroundings};

/// Stand-ins for folders that the caller did not name.
pub const SOME_FOLDER: &str = "/<folder>";
const SOME_HOME: &str = "/home/<user>";
/// Where a command starts on another machine or in a container.
pub const REMOTE_FOLDER: &str = "/<elsewhere>";
const MAX_LINKS: usize = 40;
/// Longer than any path that a system accepts.
const MAX_PATH_BYTES: usize = 32 * 1024;

#[derive(Debug, Clone, Default)]
pub struct Place {
    pub windows: bool,
    /// The files are in a sandbox elsewhere.
    pub remote: bool,
    pub cwd: String,
    /// What relative patterns start from: the project, or what would be one if it were no home or root.
    pub base: String,
    /// Where `base` really is, if a link leads there.
    pub base_target: Option<String>,
    pub home: String,
    /// Each as given, and as it really is.
    pub sayso_homes: Vec<String>,
    pub claude_config: Option<String>,
    is_project: bool,
}

/// The rest of `path` if it is `folder` or lies inside it.
pub fn beneath<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] | [letter, b':'] if letter.is_ascii_alphabetic())
}

/// Whether the path has the form of somebody's home folder.
pub fn is_some_home(path: &str) -> bool {
    let mut names = pieces(path, b'/').skip(1).skip_while(|name| name.len() == 1 || *name == "mnt");
    match (names.next(), names.next(), names.next()) {
        (Some(top), None, _) => top.eq_ignore_ascii_case("root"),
        (Some(top), Some(_), None) => top.eq_ignore_ascii_case("home") || top.eq_ignore_ascii_case("users"),
        _ => false,
    }
}

impl Place {
    pub fn of(call: &Call, surroundings: &Surroundings) -> Self {
        let remote = call.source == Source::Managed;
        let local = if remote { Surroundings::default() } else { *surroundings };
        let cwd = call.cwd.as_deref().or(call.project.as_deref()).filter(|cwd| !cwd.is_empty());
        let windows = cwd.or(local.home).is_some_and(|path| has_drive(path) || path.starts_with("\\\\"));
        let mut place = Self { windows, remote, ..Self::default() };
        place.home = place.resolve(local.home.unwrap_or(SOME_HOME), "/");
        place.cwd = place.resolve(cwd.unwrap_or("."), SOME_FOLDER);
        place.base = place.resolve(call.project.as_deref().unwrap_or("."), &place.cwd);
        place.base_target = place.target(&place.base, local.disk);
        place.is_project =
            [Some(&place.base), place.base_target.as_ref()].into_iter().flatten().all(|base| {
                let is_root = base == "/" || (windows && base.len() == 2);
                !is_root && beneath(&place.home, base).is_none() && !is_some_home(base)
            });
        if let Some(folder) = local.sayso_home {
            let folder = place.resolve(folder, &place.cwd);
            let target = place.target(&folder, local.disk);
            place.sayso_homes = [folder].into_iter().chain(target).collect();
        }
        place.claude_config = local.claude_config.map(|folder| place.resolve(folder, &place.cwd));
        place
    }

    /// Whether the caller said where the call runs.
    pub fn is_known(&self) -> bool {
        !self.base.starts_with(SOME_FOLDER)
    }

    pub fn has_project(&self) -> bool {
        self.is_project
    }

    pub fn bases(&self) -> impl Iterator<Item = &str> {
        [Some(&self.base), self.base_target.as_ref()].into_iter().flatten().map(String::as_str)
    }

    /// The path from the project on, if it lies inside.
    pub fn in_project<'a>(&self, path: &'a str) -> Option<&'a str> {
        self.bases().find_map(|base| beneath(path, base)).filter(|_| self.is_project)
    }

    /// The absolute path, by its text alone.
    pub fn resolve(&self, path: &str, cwd: &str) -> String {
        match path {
            "." => cwd.to_owned(),
            _ if !self.windows && path.starts_with('/') && path.len() <= MAX_PATH_BYTES => tidy(path),
            _ => tidy(&self.join(path, cwd)),
        }
    }

    /// The absolute path with `.` and `..` still in it, since a link before them changes their meaning.
    pub fn join(&self, path: &str, cwd: &str) -> String {
        if path.len() > MAX_PATH_BYTES {
            return format!("/{UNKNOWN}");
        }
        let converted = self.windows.then(|| from_windows(path, cwd));
        let path = converted.as_deref().unwrap_or(path);
        let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
        match first.strip_prefix('~') {
            Some("") => [&self.home, rest].concat(),
            Some("+") => [cwd, rest].concat(),
            Some(user) if user.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') => {
                let is_own = self.home.rsplit('/').next() == Some(user);
                if is_own { [&self.home, rest].concat() } else { ["/home/", user, rest].concat() }
            }
            Some(stack) if stack.bytes().all(|byte| b"+-0123456789".contains(&byte)) || has_marker(stack) => {
                format!("/{UNKNOWN}{rest}")
            }
            _ if path.starts_with('/') => path.to_owned(),
            _ if path.starts_with(UNKNOWN) => ["/", path].concat(),
            _ => [cwd, "/", path].concat(),
        }
    }

    /// Where the path leads once links are followed, if that is somewhere else.
    pub fn target(&self, joined: &str, disk: Option<&dyn Disk>) -> Option<String> {
        let disk = disk.filter(|_| !has_marker(joined) && !joined.starts_with(SOME_FOLDER))?;
        let (mut real, mut ahead, mut at, mut links) =
            (String::with_capacity(joined.len()), joined.to_owned(), 0, 0);
        while at < ahead.len() {
            let name = ahead[at..].split('/').next().unwrap_or_default();
            at += name.len() + 1;
            let parent_length = real.len();
            if !push_name(&mut real, name) {
                continue;
            }
            let Some(link) = disk.read_link(&self.native(&real)) else { continue };
            links += 1;
            if links > MAX_LINKS {
                return Some(format!("/{UNKNOWN}"));
            }
            real.truncate(parent_length);
            let link = if self.windows { from_windows(&link, &real) } else { link };
            if link.starts_with('/') {
                real.clear();
            }
            (ahead, at) = (format!("{link}/{}", ahead.get(at..).unwrap_or_default()), 0);
        }
        (links > 0).then(|| if real.is_empty() { "/".to_owned() } else { real })
    }

    /// The path as the machine spells it.
    pub fn native<'a>(&self, path: &'a str) -> std::borrow::Cow<'a, str> {
        match path.as_bytes() {
            [b'/', drive, b'/', ..] | [b'/', drive] if self.windows => {
                format!("{}:/{}", char::from(*drive), path.get(3..).unwrap_or_default()).into()
            }
            _ if self.windows && path.starts_with("/unc/") => format!("/{}", &path[4..]).into(),
            _ => path.into(),
        }
    }
}

/// Adds a name to a path, and says whether the path grew.
fn push_name(path: &mut String, name: &str) -> bool {
    match name {
        "" | "." => return false,
        // What lies above something unknown is unknown too.
        ".." if !has_marker(path.rsplit('/').next().unwrap_or_default()) => {
            path.truncate(path.rfind('/').unwrap_or(0));
            return false;
        }
        ".." => *path = format!("/{UNKNOWN}"),
        _ => {
            path.push('/');
            path.push_str(name);
        }
    }
    true
}

pub fn tidy(joined: &str) -> String {
    let has_no_name = |pair: &[u8]| (pair[0] == b'/') & matches!(pair[1], b'/' | b'.');
    if joined.starts_with('/')
        && !joined.ends_with('/')
        && !joined.as_bytes().windows(2).fold(false, |found, pair| found | has_no_name(pair))
    {
        return joined.to_owned();
    }
    let mut path = String::with_capacity(joined.len());
    for name in pieces(joined, b'/') {
        push_name(&mut path, name);
    }
    if path.is_empty() { "/".to_owned() } else { path }
}

/// One spelling for the many that Windows accepts.
fn from_windows(path: &str, cwd: &str) -> String {
    let slashed = fold(path).replace('\\', "/");
    let plain = ["//?/", "//./", "/??/"].iter().find_map(|prefix| slashed.strip_prefix(prefix));
    let rooted = match plain.unwrap_or(&slashed) {
        rest if has_drive(rest) => format!("/{}{}", &rest[..1], &rest[2..]),
        rest if plain.is_some() => format!("/{rest}"),
        rest if rest.starts_with("//") => format!("/unc{}", &rest[1..]),
        // `C:name` starts from that drive's own working folder.
        rest if rest.as_bytes().get(1) == Some(&b':') => format!("/{UNKNOWN}/{}", &rest[2..]),
        rest if path.starts_with('\\') => format!("/{}{rest}", cwd.split('/').nth(1).unwrap_or_default()),
        rest => rest.strip_prefix("/cygdrive").unwrap_or(rest).to_owned(),
    };
    // A name's trailing dots and spaces and its stream (`:name`) do not change which file it is.
    let names = rooted.split('/').map(|name| match name {
        "." | ".." => name,
        _ => name.split(':').next().unwrap_or(name).trim_end_matches(['.', ' ']),
    });
    names.collect::<Vec<_>>().join("/")
}
