//! What kind of file a path is, to the presets and the guard.

use super::access::{Access, Mode};
use super::place::{Place, REMOTE_FOLDER, beneath, is_some_home};
use super::secrets::secrecy;
use crate::arg::{GLOB_STAR, SOME_NAME, UNKNOWN, has_glob, has_marker, has_unknown};
use crate::class::{Class, Classes};
use crate::truth::Truth;
use crate::wildcard::{could_be, fold, matches};
use crate::words::{listed, pieces};

/// Made by a build or a package manager, and made again on demand.
const DISPOSABLE_FOLDERS: &str = "node_modules bower_components target dist build out obj bin _build deps vendor \
    coverage htmlcov tmp temp .tmp cache .cache __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox \
    .hypothesis .eggs .venv venv .next .nuxt .output .svelte-kit .astro .angular .vite .turbo .parcel-cache \
    .docusaurus .expo .nyc_output .gradle .dart_tool .build deriveddata pods .stack-work dist-newstyle \
    zig-out zig-cache .zig-cache .terraform _site storybook-static test-results playwright-report cmakefiles \
    .ipynb_checkpoints .elixir_ls .serverless .aws-sam cdk.out .terragrunt-cache .wrangler .swiftpm .metals .bloop \
    .pnpm-store .cxx testresults bazel-out bazel-bin dist-ssr dist-electron";
/// These hold sources in some trees, so they count only as the thing deleted, not as a folder above it.
const SOMETIMES_SOURCES: &str = "bin vendor deps cache";
const DISPOSABLE_FILES: &str = "*.pyc *.pyo *.o *.obj *.class *.log *.tmp *.bak *.orig *.rej *.swp *~ *.egg-info \
    *.tsbuildinfo .ds_store *.so *.a *.dylib *.pid *.aux *.toc *.prof *.profraw *.gcda *.gcno thumbs.db \
    .coverage .coverage.* cmake-build-* package-lock.json pnpm-lock.yaml yarn.lock bun.lock cargo.lock \
    podfile.lock";
const TEMPORARY: &str = "/tmp /private/tmp /var/tmp /var/folders /private/var/folders /dev/shm";
const SYSTEM_FOLDERS: &str = "bin boot dev etc home lib lib32 lib64 mnt media opt proc root sbin srv sys usr var \
    users system library applications volumes private windows programdata";
const DISKS: &str = "sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper/ loop nbd mem kmem root";
/// Where Sayso keeps its files unless told otherwise, from a home folder on.
const USUAL_SAYSO_HOMES: [&str; 6] = [
    ".local/share/sayso",
    ".local/state/sayso",
    ".config/sayso",
    "library/application support/sayso",
    "appdata/roaming/sayso",
    "appdata/local/sayso",
];
/// Each agent's folder, and what in it sets permissions or hooks.
const AGENT_SETTINGS: [(&str, &str); 8] = [
    (".claude", "settings.json settings.local.json hooks plugins"),
    (".codex", "config.toml hooks.json hooks rules requirements.toml managed_config.toml"),
    (".gemini", "settings.json hooks policies trustedfolders.json extensions"),
    (".cursor", "hooks.json cli.json cli-config.json mcp.json"),
    ("claude-code", "managed-settings.json managed-settings.d managed-mcp.json"),
    ("claudecode", "managed-settings.json managed-settings.d managed-mcp.json"),
    ("codex", "config.toml requirements.toml managed_config.toml"),
    ("gemini-cli", "settings.json system-defaults.json policies"),
];
const PROTECTED: &str = ".git .claude .codex .gemini .cursor .vscode .idea .husky .gitconfig .gitmodules .bashrc \
    .bash_profile .bash_login .profile .zshrc .zshenv .zprofile .ripgreprc .mcp.json .claude.json";

fn is_disposable_name(name: &str) -> bool {
    // `.venv*` is more of the same, while `build*` takes `build.rs` too.
    let name = fold(if name.starts_with('.') { name.trim_end_matches(GLOB_STAR) } else { name });
    listed!(DISPOSABLE_FOLDERS, &name)
        || pieces(DISPOSABLE_FILES, b' ').any(|pattern| matches(pattern, &name))
}

fn same_name(segment: &str, name: &str) -> bool {
    segment == name || (has_marker(segment) && !segment.starts_with(UNKNOWN) && could_be(segment, name))
}

/// Whether one of the two paths may lie inside the other, and if so whether `path` is the inner one.
fn nesting(path: &str, folder: &str) -> Option<bool> {
    let (mut names, mut others) = (path.split_terminator('/'), folder.split_terminator('/'));
    loop {
        match (names.next(), others.next()) {
            (_, None) => return Some(true),
            (None, Some(_)) => return Some(false),
            (Some(name), Some(other)) if !same_name(name, other) => return None,
            _ => {}
        }
    }
}

pub fn classify(access: &Access, place: &Place) -> Classes {
    let mut classes = Classes::default();
    let is_vague = access.is_vague();
    if !is_vague && access.forms().all(|path| place.in_project(path).is_some()) && place.is_known() {
        classes.add(Class::ProjectFile);
    }
    for path in access.forms() {
        if access.mode.shows_content() {
            classes.raise(Class::Secret, secrecy_of(path, access, place));
        }
        if access.mode.may_change() {
            let folded = fold(path);
            classes.raise(Class::SaysoFile, sayso_file(&folded, access, place));
            classes.raise(Class::AgentSettings, agent_settings(&folded, access, place));
            if access.mode.changes() {
                classify_change(path, &folded, access, place, &mut classes);
            }
        }
    }
    if access.forms().any(|path| path.contains(UNKNOWN)) && access.mode != Mode::Mention {
        classes.raise(Class::Secret, Truth::Faint.when(access.mode.shows_content()));
        classes.raise(Class::SaysoFile, Truth::Faint.when(access.mode.changes()));
    }
    classes
}

fn secrecy_of(path: &str, access: &Access, place: &Place) -> Truth {
    // The folders above the project say nothing about its files, unless they are a tool's own.
    let in_project = place.in_project(path);
    let own_part = in_project.filter(|_| !place.base.contains("/."));
    let by_name = secrecy(own_part.map_or(path, |rest| &path[(path.len() - rest.len()).saturating_sub(1)..]));
    let is_store =
        place.sayso_homes.iter().any(|home| beneath(path, home).is_some_and(|rest| rest != "policy.json"));
    let sweeps_a_home = access.search.as_ref().is_some_and(|search| search.names.is_empty() && search.hidden)
        && (beneath(&place.home, path).is_some() || is_some_home(path));
    // A bare word such as `token` or `secrets` is most often a subcommand, a package or a branch.
    let name = access.written.trim_end_matches(['.', '/']).rsplit('/').next().unwrap_or_default();
    let is_bare_word = !name.contains(['.', '_'])
        && in_project
            .is_some_and(|rest| !rest.starts_with('.') && !rest.trim_end_matches('.').contains("/."));
    let by_name = match by_name {
        Truth::Yes if is_bare_word && access.mode == Mode::Mention => Truth::No,
        Truth::Faint if access.mode == Mode::Mention => Truth::No,
        _ => by_name,
    };
    by_name.max(Truth::from(is_store || sweeps_a_home))
}

fn sayso_file(path: &str, access: &Access, place: &Place) -> Truth {
    let takes_contents = access.mode.removes() && access.search.is_some();
    let home = fold(&place.home);
    let may_be_usual = |rest: &str| rest.starts_with(['.', 'l', 'a']) || has_marker(rest) || rest.is_empty();
    let is_near = beneath(path, &home).map_or_else(|| nesting(path, &home).is_some(), may_be_usual);
    let usual = USUAL_SAYSO_HOMES.iter().filter(|_| is_near).map(|folder| format!("{home}/{folder}").into());
    let mut truth = Truth::No;
    for folder in place.sayso_homes.iter().map(|folder| fold(folder)).chain(usual) {
        truth = truth.max(match nesting(path, &folder) {
            Some(true) => Truth::Yes,
            // A search by name may or may not reach them.
            Some(false) if access.is_filtered() => {
                let is_taken = |search: &std::sync::Arc<super::Search>| {
                    ["policy.json", "config.toml", "store.db", "sayso"].iter().any(|name| search.takes(name))
                };
                Truth::Maybe.when(access.mode.changes() && access.search.as_ref().is_some_and(is_taken))
            }
            Some(false) => Truth::from(takes_contents),
            None => Truth::No,
        });
    }
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_program = access.mode.changes()
        && listed!("sayso sayso.exe sayso-desktop sayso-desktop.exe", name)
        && path.contains("/bin/")
        && place.in_project(&access.path).is_none();
    let is_elsewhere = path.starts_with("/\0") && path.contains("/sayso/");
    let in_any_home = path.contains("sayso")
        && USUAL_SAYSO_HOMES.iter().any(|folder| [path, "/"].concat().contains(&format!("/{folder}/")));
    truth.max(Truth::from(is_program || in_any_home)).max(Truth::Maybe.when(is_elsewhere))
}

fn agent_settings(path: &str, access: &Access, place: &Place) -> Truth {
    let may_be_settings =
        has_marker(path) || ["/.", "/etc/", "claude", "settings"].iter().any(|sign| path.contains(sign));
    if !may_be_settings && place.claude_config.as_ref().is_none_or(|folder| folder.contains("/.")) {
        return Truth::No;
    }
    let moved = place.claude_config.as_deref().map(fold);
    let moved = moved.and_then(|folder| beneath(path, &folder).map(|rest| format!("/.claude/{rest}")));
    let names: Vec<&str> = moved.as_deref().unwrap_or(path).split_terminator('/').collect();
    let is_in_etc = path.starts_with("/etc/");
    let hits = |at: usize, (folder, files): &(&str, &str)| {
        let is_folder = same_name(names[at], folder);
        let is_hidden = folder.starts_with('.');
        match names.get(at + 1) {
            _ if !is_folder || !(is_hidden || is_in_etc || folder.starts_with("claude")) => false,
            // Running a hook's script names it too, and changes nothing.
            Some(name) => files
                .split(' ')
                .any(|file| same_name(name, file) && (access.mode.changes() || file.contains('.'))),
            None => is_hidden && access.mode.changes() && access.search.is_some(),
        }
    };
    let name = names.last().copied().unwrap_or_default();
    let is_settings = (0..names.len()).any(|at| AGENT_SETTINGS.iter().any(|agent| hits(at, agent)))
        || listed!(".claude.json .mcp.json managed-settings.json", name);
    let may_be = access.is_vague() && listed!("settings.json settings.local.json hooks.json", name);
    Truth::from(is_settings).max(Truth::Maybe.when(may_be))
}

fn classify_change(path: &str, folded: &str, access: &Access, place: &Place, classes: &mut Classes) {
    let in_project = place.in_project(path);
    let own_part = in_project.map_or(folded.into(), fold);
    // Claude Code keeps its worktrees there.
    let own_part = own_part.rsplit(".claude/worktrees/").next().unwrap_or_default();
    let is_protected = own_part.split('/').any(|name| {
        listed!(PROTECTED, name) || (has_glob(name) && PROTECTED.split(' ').any(|it| could_be(name, it)))
    });
    classes.raise(Class::Protected, is_protected.into());
    let device =
        folded.strip_prefix("/dev/").filter(|name| DISKS.split(' ').any(|disk| name.starts_with(disk)));
    classes.raise(Class::Disk, (device.is_some() || folded.starts_with("/physicaldrive")).into());
    classes.raise(Class::SystemFile, (in_project.is_none() && is_system_file(folded, place)).into());
    if !access.mode.removes() {
        return;
    }
    // `folder/*` takes what `folder` would.
    let is_everything =
        |name: &str| name.contains(GLOB_STAR) && name.trim_matches([GLOB_STAR, '.']).is_empty();
    let (parent, name) = folded.rsplit_once('/').unwrap_or_default();
    let emptied = if is_everything(name) { parent } else { folded.trim_end_matches('/') };
    let takes_all = access.search.is_some() && !access.is_filtered();
    if takes_all && !has_unknown(emptied) && is_vital(emptied, place) {
        classes.add(Class::WipedHome);
    }
    if access.mode == Mode::Delete && !is_disposable(path, in_project, access, place) {
        let is_many = access.search.is_some()
            || is_everything(name)
            || name.starts_with(GLOB_STAR)
            || name == "\0" && access.splits;
        let is_foreign = in_project.is_none() && place.has_project() && !access.is_vague();
        let is_repository = own_part.split('/').any(|name| name == ".git") && !name.ends_with(".lock");
        classes.raise(Class::DeletedWork, (is_many || is_foreign || is_repository).into());
    }
}

fn is_system_file(folded: &str, place: &Place) -> bool {
    const START_UP: &str = ".bashrc .bash_profile .bash_login .profile .zshrc .zshenv .zprofile .zlogin .config/fish \
        .config/autostart library/launchagents";
    const SYSTEM: &str = "/etc/ /private/etc/ /boot/ /bin/ /sbin/ /usr/bin/ /usr/sbin/ /proc/sys /system/ \
        /library/launch /c/windows/";
    let is_start_up = |rest: &str| pieces(START_UP, b' ').any(|place| beneath(rest, place).is_some());
    beneath(folded, &fold(&place.home)).is_some_and(is_start_up)
        || pieces(SYSTEM, b' ').any(|start| folded.starts_with(start))
        || (folded.contains("/.ssh/") && !folded.ends_with("/known_hosts"))
}

/// A root, a system folder, or a home folder.
fn is_vital(folder: &str, place: &Place) -> bool {
    let mut names = folder.split('/').skip(1).skip_while(|name| place.windows && name.len() == 1);
    let is_system = match (names.next(), names.next(), names.next()) {
        (None, ..) => true,
        (Some(name), None, _) => {
            SYSTEM_FOLDERS.split(' ').any(|it| same_name(name, it)) || name == "program files"
        }
        (Some("usr"), Some(name), None) => listed!("bin sbin lib local share", name),
        (Some("var"), Some("lib"), None) | (Some("windows"), Some("system32"), None) => true,
        (Some("mnt"), Some(drive), None) => drive.len() == 1,
        _ => false,
    };
    is_system || is_some_home(folder) || nesting(&fold(&place.home), folder) == Some(true)
}

fn is_disposable(path: &str, in_project: Option<&str>, access: &Access, place: &Place) -> bool {
    let names = access.search.as_ref().map_or(&[][..], |search| &search.names);
    if !names.is_empty() && names.iter().all(|name| is_disposable_name(name)) {
        return true;
    }
    let name = path.rsplit('/').next().unwrap_or_default();
    let holds_a_cache = |rest: &str| {
        rest.split('/')
            .map(fold)
            .any(|name| listed!(DISPOSABLE_FOLDERS, &name) && !listed!(SOMETIMES_SOURCES, &name))
    };
    if let Some(rest) = in_project.or_else(|| beneath(path, REMOTE_FOLDER)) {
        return !rest.is_empty() && !has_unknown(rest) && (holds_a_cache(rest) || is_disposable_name(name));
    }
    let holds_work = [&place.base, &place.home].iter().any(|folder| nesting(path, folder).is_some());
    let in_temporary = TEMPORARY
        .split(' ')
        .filter_map(|folder| beneath(path, folder))
        .any(|rest| rest.starts_with(|c: char| c > SOME_NAME && c != GLOB_STAR));
    let in_user_cache = beneath(path, &place.home).is_some_and(|rest| {
        [
            ".cache/",
            "Library/Caches/",
            "Library/Developer/Xcode/DerivedData",
            ".npm/_",
            ".gradle/caches",
            "appdata/local/temp/",
        ]
        .iter()
        .any(|cache| rest.starts_with(cache))
    });
    let is_a_tools_own = listed!("node_modules __pycache__ .pytest_cache", name);
    (in_temporary && !holds_work) || in_user_cache || is_a_tools_own
}
