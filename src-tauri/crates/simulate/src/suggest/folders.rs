//! The folders that may be suggested: the project's sources to edit, and a few places outside it to read.

/// Folders whose files are run by name, or are not the project's own.
const NOT_SOURCES: [&str; 10] =
    ["bin", "scripts", "script", "tools", "hooks", "ci", "deploy", "infra", "node_modules", "vendor"];
/// Where package managers keep published code under the home folder, apart from their credentials.
const DEPENDENCIES: [&str; 7] = [
    ".cargo/registry/src",
    ".rustup/toolchains",
    "go/pkg/mod",
    ".m2/repository",
    ".gradle/caches/modules-2",
    ".nuget/packages",
    ".pub-cache/hosted",
];

/// Whether the pattern is one plain folder at the top of the project.
pub fn is_source_folder(pattern: &str) -> bool {
    let name = pattern.strip_prefix('/').and_then(|rest| rest.strip_suffix("/**"));
    name.is_some_and(|name| {
        is_plain(name) && !name.contains('.') && !NOT_SOURCES.contains(&&*name.to_lowercase())
    })
}

/// The path pattern that would let `path` be read, if it lies in such a place.
pub fn to_read(path: &str, project: &str, home: &str) -> Option<String> {
    // The engine gives a Windows path in lower case.
    let fold =
        |folder: &str| if path.get(1..2) == Some(":") { folder.to_lowercase() } else { folder.to_owned() };
    let (project, home) = (fold(project), fold(home));
    let (path, project, home) = (names(path), names(&project), names(&home));
    if let Some(pattern) = task_output(&path) {
        return Some(pattern);
    }
    let path = path.strip_prefix(&home[..]).filter(|_| !home.is_empty())?;
    let dependencies = DEPENDENCIES.into_iter().map(names).find(|folder| path.starts_with(folder));
    let folder = dependencies.or_else(|| neighbour(path, project.strip_prefix(&home[..])?))?;
    Some(format!("~/{}", folder.join("/")))
}

/// What Claude Code's background commands have printed.
fn task_output(path: &[&str]) -> Option<String> {
    let (start, rest) = path.strip_prefix(&["private"]).map_or(("", path), |rest| ("/private", rest));
    let ["tmp", owner, _, "tasks", file] = rest else { return None };
    let is_output = owner.starts_with("claude-") && is_plain(owner) && file.ends_with(".output");
    is_output.then(|| format!("/{start}/tmp/{owner}/*/tasks/*.output"))
}

/// The folder where a path leaves the way to the project, as `work/api` does for `work/shop`.
/// Both start at the home folder, whose own entries are no neighbours: they hold everything else too.
fn neighbour<'p>(path: &[&'p str], project: &[&str]) -> Option<Vec<&'p str>> {
    let shared = path.iter().zip(project).take_while(|(left, right)| left == right).count();
    let folder = path.get(..=shared).filter(|_| (1..project.len()).contains(&shared))?;
    folder.iter().all(|name| is_plain(name)).then(|| folder.to_vec())
}

fn names(path: &str) -> Vec<&str> {
    path.split(['/', '\\']).filter(|name| !name.is_empty()).collect()
}

/// Not hidden, and with nothing that a pattern would have to escape.
fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c != '.') && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}
