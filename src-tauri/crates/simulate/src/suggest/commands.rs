//! The kinds of command that may be suggested. The lists are closed: what is not in them is never suggested,
//! because neither a name nor a history shows what an unknown program, task or flag does.

use sayso_policy::Part;

use super::arguments::{Operands, flags_in};
use super::need::{Kind, Need};
use super::tools::{COMMON_FLAGS, FORWARDED_FLAGS, RUNNER_FLAGS, TOOLS, starts_with};

/// They run the tasks that a project defines, often several in one call, so they get no wildcard.
const TASK_RUNNERS: &str = "make gmake just task mise rake mage invoke nox ninja meson npm pnpm yarn bun deno turbo nx \
    composer pdm hatch pixi rye poe gradle ./gradlew mvn ./mvnw sbt mill ant lein bazel buck2 dune stack cabal rebar3 zig";
/// Of those, the ones whose `run` takes a task. Elsewhere it takes a program.
const RUN_TAKES_TASK: &str = "mise npm pnpm yarn bun turbo composer pdm hatch pixi rye";
/// The ones that hand the words after `--` to the task's script. `make` would take them for more tasks.
const FORWARDING: &str = "mise npm pnpm yarn bun turbo composer deno task";
/// The ones that hand on whatever follows the task.
const ALWAYS_FORWARDING: &str = "npm pnpm yarn bun";
/// The flags whose next word names a part of the project. To another runner that word would be a task.
const NAMING_A_PART: [(&str, &str); 8] = [
    ("npm", "-w"),
    ("npm", "--workspace"),
    ("pnpm", "--filter"),
    ("turbo", "--filter"),
    ("mvn", "-pl"),
    ("mvnw", "-pl"),
    ("gradle", "--tests"),
    ("gradlew", "--tests"),
];
const CHORES: &str =
    "test tests spec check lint fmt format build compile typecheck types vet verify analyze coverage";
const CHORE_QUALIFIERS: &str = "unit integration e2e smoke ci all fast quick slow fix type style code debug dev lib app \
    core api web ui client server frontend backend docs js ts css py go rust java kotlin spotless";

/// Ways to start a tool from the project's own environment.
const LAUNCHERS: [&str; 9] =
    ["uv run", "poetry run", "pipenv run", "pdm run", "bundle exec", "npx", "pnpm exec", "pnpm", "yarn"];
const LOCAL_FOLDERS: [&str; 5] = ["node_modules/.bin/", ".venv/bin/", "venv/bin/", "vendor/bin/", "bin/"];
/// Given another tool's name, `npx` would fetch whichever package has it.
const NODE_TOOLS: &str =
    "tsc vue-tsc eslint stylelint prettier biome jest vitest playwright mocha next vite ng";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|item| item == word)
}

/// What would allow this command, if it is of a safe kind.
pub fn needs(part: &Part) -> Option<Vec<Need>> {
    let mut words: Vec<&str> = part.words.iter().map(String::as_str).collect();
    if let ["git", "-C", _, _, ..] = words[..] {
        words.drain(1..3);
    }
    known(&words).map(|need| vec![need]).or_else(|| tool(&words)).or_else(|| task(&words))
}

/// Commands whose every flag is known, so that the few harmful ones can be excepted.
fn known(words: &[&str]) -> Option<Need> {
    let (length, except) = match words {
        ["git", "add", ..] => (2, Some(r"\s-(-f|-pa|\w*[fe])")),
        ["git", "commit", ..] => (2, Some(r"\s-(-am|-no-v|-pa|[a-z]*n)")),
        ["git", "checkout", "-b", ..] | ["git", "switch", "-c", ..] => (3, Some(r"\s-[bc] (.* )?-")),
        ["git", "fetch"] | ["git", "fetch", "--all"] => {
            return Some(Need::new(Kind::Listed(Operands::None), "git fetch", Some(words.join(" "))));
        }
        ["git", "fetch", "origin" | "upstream", ..] => (3, Some(r"fetch \w+ (.* )?[-+]|:")),
        ["mkdir" | "touch", ..] => (1, None),
        _ => return None,
    };
    Some(Need::new(Kind::Open(except), words[..length].join(" ") + " *", None))
}

/// Where the program stands among the words, and its name.
fn program<'w>(words: &[&'w str]) -> Option<(usize, &'w str)> {
    let named = |at: usize| {
        let local = words.get(at)?.strip_prefix("./").unwrap_or(words[at]);
        Some((at, LOCAL_FOLDERS.iter().find_map(|folder| local.strip_prefix(folder)).unwrap_or(words[at])))
    };
    match named(LAUNCHERS.iter().find_map(|launcher| starts_with(words, launcher)).unwrap_or(0))? {
        (at, "python" | "python3") => match words[at + 1..] {
            ["-m", module, ..] if module != "manage.py" => Some((at + 2, module)),
            ["manage.py", ..] => named(at + 1),
            _ => None,
        },
        (_, name) if words[0] == "npx" && !listed(NODE_TOOLS, name) => None,
        found => Some(found),
    }
}

fn tool(words: &[&str]) -> Option<Vec<Need>> {
    let (at, program) = program(words)?;
    let (tool, length) = TOOLS.iter().find_map(|it| Some((it, it.subcommand(program, &words[at + 1..])?)))?;
    let (stem, arguments) = words.split_at(at + 1 + length);
    let stem = stem.join(" ");
    match (tool.operands, arguments) {
        (Operands::None, []) => {
            return Some(vec![Need::new(Kind::Listed(Operands::None), &stem, Some(stem.clone()))]);
        }
        (Operands::None, [first, ..]) if !first.starts_with('-') => return None,
        _ => {}
    }
    let is_on_forge = tool.operands == Operands::OnForge;
    let name = if is_on_forge { format!("{program} reads") } else { stem.clone() };
    let names_repository = |word: &&str| is_on_forge && (*word == "-R" || word.starts_with("--repo"));
    let arguments: Vec<_> = arguments.iter().copied().filter(|word| !names_repository(word)).collect();
    open(Need::new(Kind::Listed(tool.operands), name, Some(stem + " *")), &arguments, tool.flags)
}

/// `need`, and one in its family for each flag among the arguments, if all are listed.
fn open(need: Need, arguments: &[&str], flags: &str) -> Option<Vec<Need>> {
    let flags = flags_in(arguments, &[flags, COMMON_FLAGS])?;
    Some(
        flags
            .into_iter()
            .map(|flag| Need { detail: Some(flag), ..need.clone() })
            .chain([need.clone()])
            .collect(),
    )
}

fn task(words: &[&str]) -> Option<Vec<Need>> {
    let at = starts_with(words, "bundle exec").unwrap_or(0);
    let program = *words.get(at).filter(|program| listed(TASK_RUNNERS, program))?;
    let has_verb = match words.get(at + 1).copied() {
        Some("run") => listed(RUN_TAKES_TASK, program),
        verb => verb == Some("task") && program == "deno",
    };
    let start = at + 1 + usize::from(has_verb);
    let chore_of = |task: &str| match task.rsplit_once(':') {
        // Gradle names a subproject before the task.
        Some((project, task)) if program.contains("gradle") && is_name(project) => chore(task),
        _ => chore(task),
    };
    let dashes = words.iter().position(|word| *word == "--").filter(|_| listed(FORWARDING, program));
    let follows_task = listed(ALWAYS_FORWARDING, program)
        && words.get(start).is_some_and(|word| chore(word).is_some())
        && words.get(start + 1).is_some_and(|word| !word.starts_with('-'));
    let end = dashes.or(follows_task.then_some(start + 1)).unwrap_or(words.len());
    let own = words.get(start..end)?;
    flags_in(own, &[RUNNER_FLAGS, COMMON_FLAGS])?;
    let is_task = |(word, before): &(&&str, &&str)| {
        let is_part = NAMING_A_PART.contains(&(program.trim_start_matches("./"), before));
        let is_number_or_all = word.parse::<u16>().is_ok() || ["./...", "//...", "..."].contains(word);
        !(is_name(word) && (word.starts_with('-') || is_part || is_number_or_all))
    };
    let tasks = own.iter().zip(&words[start - 1..]).filter(is_task);
    let chore = *tasks.map(|(task, _)| chore_of(task)).collect::<Option<Vec<_>>>()?.first()?;
    let operands = if listed("lint fmt format", chore) { Operands::Paths } else { Operands::Tests };
    let name = format!("{} {chore}", words[..start].join(" "));
    let need = |command| Need::new(Kind::Listed(operands), name, Some(command));
    let (command, forwarded) = words.split_at(end + usize::from(dashes.is_some()));
    match end == words.len() {
        true => Some(vec![need(command.join(" "))]),
        // The script of a build is often another runner, to which a word is a task.
        false if listed("build compile", chore) => None,
        false => open(need(command.join(" ") + " *"), forwarded, FORWARDED_FLAGS),
    }
}

/// The chore in a task's name, such as `test` in `test:unit`, if the rest of the name only narrows it.
fn chore(task: &str) -> Option<&'static str> {
    let spaced: String =
        task.chars().flat_map(|c| c.is_uppercase().then_some(':').into_iter().chain([c])).collect();
    let lower = spaced.to_ascii_lowercase();
    let names = || lower.split([':', '-', '_']).filter(|name| !name.is_empty());
    let is_known =
        !task.starts_with('-') && names().all(|name| listed(CHORES, name) || listed(CHORE_QUALIFIERS, name));
    names().find_map(|name| CHORES.split(' ').find(|chore| *chore == name)).filter(|_| is_known)
}

/// It means the same in a `runs` pattern and, with its dots escaped, in a regular expression.
fn is_name(word: &str) -> bool {
    word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@#".contains(c))
}
