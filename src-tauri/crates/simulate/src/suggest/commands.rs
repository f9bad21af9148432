//! The kinds of command that may be suggested. The lists are closed: what is not in them is never suggested,
//! because neither a name nor a history shows what an unknown program or task does.

use sayso_policy::Part;

use super::need::{FORWARDS, Kind, Need};

/// They run the tasks that a project defines, often several in one call, so they get no wildcard.
const TASK_RUNNERS: &str = "make gmake just task mise rake mage invoke nox ninja meson npm pnpm yarn bun deno turbo nx \
    composer pdm hatch pixi rye poe gradle ./gradlew mvn ./mvnw sbt mill ant lein bazel buck2 dune stack cabal rebar3 zig";
/// Of those, the ones whose `run` takes a task. Elsewhere it takes a program.
const RUN_TAKES_TASK: &str = "mise npm pnpm yarn bun turbo composer pdm hatch pixi rye";
/// The ones that hand the words after `--` to the task's script. `make` would take them for more tasks.
const FORWARDING: &str = "mise npm pnpm yarn bun turbo composer deno task";
const CHORES: &str =
    "test tests spec check lint fmt format build compile typecheck types vet verify analyze coverage";
const CHORE_QUALIFIERS: &str = "unit integration e2e smoke ci all fast quick slow fix type style code debug dev lib app \
    core api web ui client server frontend backend docs js ts css py go rust java kotlin";

/// Each tests, builds, checks, formats or lists what its operands name. After the colon come its subcommands that do.
const TOOLS: &[&str] = &[
    "cargo: test, build, check, clippy, fmt, doc, bench, tree, metadata, nextest run",
    "go: test, build, vet, fmt, doc, list, mod tidy, mod verify, mod why, mod graph",
    "mix: test, compile, format, credo, dialyzer",
    "dotnet: test, build, format",
    "swift: test, build",
    "dart: test, analyze, format",
    "flutter: test, analyze",
    "bun: test",
    "rails: test",
    "ruff: check, format",
    "biome: check, lint, format",
    "golangci-lint: run",
    "playwright: test",
    "phpstan: analyse",
    "terraform: fmt, validate",
    "npm: ls, outdated",
    "pip: list, show",
    "docker: ps, images, compose ps",
];
const TOOLS_WITHOUT_SUBCOMMAND: &str = "pytest mypy pyright flake8 pylint black isort tsc vue-tsc eslint prettier stylelint \
    jest vitest mocha rspec rubocop phpunit ctest gofmt staticcheck rustfmt shellcheck clang-format swiftlint ktlint";
/// Ways to start such a tool from the project's own environment.
const LAUNCHERS: [&str; 11] = [
    "uv run",
    "poetry run",
    "pipenv run",
    "pdm run",
    "python -m",
    "python3 -m",
    "bundle exec",
    "npx",
    "pnpm exec",
    "pnpm",
    "yarn",
];
const LOCAL_FOLDERS: [&str; 5] = ["node_modules/.bin/", ".venv/bin/", "venv/bin/", "vendor/bin/", "bin/"];

/// A flag whose name has one of these may load code, write or destroy a file, or reach the network.
const ALARMING: &str = "exec eval command cmd shell script tool wrap runner load import require plugin preprocess hook \
    config conf rc settings flags compiler link init setup resolver parser rules overlay file xml report log trace \
    formatter pdb tx env python context \
    clean clear delete remove purge prune drop reset force dirty unsafe sandbox basetemp out dir allow-all allow-run \
    publish upload push deploy release- submit scan paste record remote url host server registry install open net";
/// They only look alarming.
const COMMON_FLAGS: &str = "--all --run -run --timeout -timeout --release";
/// Single letters that are commonly neither a file to load nor a file to write.
const PLAIN_LETTERS: &str = "abijklmnpqstvwx";

const READS_FORGE: &str = r"\s(--web|-w)\b|\benv\b|\$ENV|://|[ =R][\w-]+\.[\w.-]+/";
/// A method, a field, a body or a header makes it more than a read.
const MORE_THAN_GET: &str =
    r"\s-(\w*[XfFH]|-(method|field|raw-field|input|header|hostname))|\benv\b|\$ENV|\.\./|%2[eE]";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|item| item == word)
}

/// What would allow this command, if it is of a safe kind.
pub fn needs(part: &Part) -> Option<Vec<Need>> {
    let mut words: Vec<&str> = part.words.iter().map(String::as_str).collect();
    if let ["git", "-C", _, _, ..] = words[..] {
        words.drain(1..3);
    }
    known(&words).or_else(|| tool(&words)).or_else(|| task(&words))
}

/// Commands whose every flag is known, so that the few harmful ones can be excepted.
fn known(words: &[&str]) -> Option<Vec<Need>> {
    let (length, except) = match words {
        ["git", "add", ..] => (2, Some(r"\s-(-f|\w*[fe])")),
        ["git", "commit", ..] => (2, Some(r"\s-(-am|-no-v|[a-z]*n)")),
        ["git", "checkout", "-b", ..] | ["git", "switch", "-c", ..] => (3, Some(r"\s-[bc] (.* )?-")),
        // Without other flags, both stop rather than overwrite a change.
        ["git", verb @ ("merge" | "switch"), arguments @ ..] => {
            let is_plain = |flag: &str| listed("--no-edit --no-ff --ff-only --no-commit", flag);
            return with_flags(Need::new(Kind::WithFlags, format!("git {verb}"), None), arguments, is_plain);
        }
        ["git", "fetch"] => return Some(vec![Need::new(Kind::Spelled, "git fetch", Some(words.join(" ")))]),
        ["git", "fetch", "origin" | "upstream", ..] => (3, Some(r"fetch \w+ (.* )?[-+]|:")),
        ["mkdir" | "touch", ..] => (1, None),
        [program @ ("gh" | "glab"), thing, verb, ..]
            if listed("pr mr issue run repo release workflow", thing)
                && listed("view list diff checks status", verb) =>
        {
            let (kind, command) = (Kind::Open(Some(READS_FORGE)), format!("{program} {thing} {verb} *"));
            return Some(vec![Need::new(kind, format!("{program} reads"), Some(command))]);
        }
        [program @ ("gh" | "glab"), "api", path, ..] => {
            let start =
                ["repos/", "/repos/", "projects/"].into_iter().find(|start| path.starts_with(start))?;
            return Some(vec![Need::new(
                Kind::Open(Some(MORE_THAN_GET)),
                format!("{program} api {start}*"),
                None,
            )]);
        }
        _ => return None,
    };
    Some(vec![Need::new(Kind::Open(except), words[..length].join(" ") + " *", None)])
}

/// How many of `words` are this phrase.
fn starts_with(words: &[&str], phrase: &str) -> Option<usize> {
    let length = phrase.split(' ').count();
    words.get(..length)?.iter().copied().eq(phrase.split(' ')).then_some(length)
}

fn tool(words: &[&str]) -> Option<Vec<Need>> {
    let at = LAUNCHERS.iter().find_map(|launcher| starts_with(words, launcher)).unwrap_or(0);
    let written = *words.get(at)?;
    let local = written.strip_prefix("./").unwrap_or(written);
    let program = LOCAL_FOLDERS.iter().find_map(|folder| local.strip_prefix(folder)).unwrap_or(written);
    let stem = at
        + 1
        + match TOOLS.iter().find_map(|tool| tool.strip_prefix(program)?.strip_prefix(": ")) {
            // `npx` would fetch whichever package has a toolchain's name.
            Some(_) if words[0] == "npx" && !listed("biome playwright", program) => return None,
            Some(subcommands) => subcommands.split(", ").find_map(|it| starts_with(&words[at + 1..], it))?,
            None => listed(TOOLS_WITHOUT_SUBCOMMAND, program).then_some(0)?,
        };
    let name = words[..stem].join(" ");
    with_flags(Need::new(Kind::WithFlags, name, None), &words[stem..], |flag| is_plain_flag(program, flag))
}

/// `need`, and one in its family for each flag among the arguments, if all are plain.
fn with_flags(need: Need, arguments: &[&str], is_plain: impl Fn(&str) -> bool) -> Option<Vec<Need>> {
    let flags = arguments.iter().filter(|word| word.starts_with('-')).filter_map(|it| it.split('=').next());
    let of_flag = |flag: &str| is_plain(flag).then(|| Need { detail: Some(flag.to_owned()), ..need.clone() });
    flags.map(of_flag).chain([Some(need.clone())]).collect()
}

fn task(words: &[&str]) -> Option<Vec<Need>> {
    let (program, rest) = words.split_first().filter(|(program, _)| listed(TASK_RUNNERS, program))?;
    let has_verb = match rest.first().copied() {
        Some("run") => listed(RUN_TAKES_TASK, program),
        verb => verb == Some("task") && *program == "deno",
    };
    let own = words.iter().position(|word| *word == "--").filter(|_| listed(FORWARDING, program));
    let (own, forwarded) = words.split_at(own.unwrap_or(words.len()));
    let (start, rest) = own.split_at_checked(1 + usize::from(has_verb))?;
    let is_harmless = |word: &&str| {
        chore(word).is_some()
            || is_plain_flag(program, word)
            || ["./...", "//...", "..."].contains(word)
            || word.parse::<u16>().is_ok()
    };
    let chore = rest.iter().find_map(|word| chore(word)).filter(|_| rest.iter().all(is_harmless))?;
    let need = |command| Need::new(Kind::Spelled, format!("{} {chore}", start.join(" ")), Some(command));
    match forwarded {
        [] => Some(vec![need(own.join(" "))]),
        // The script of a build is often another runner, to which a word is a task.
        _ if listed("build compile", chore) => None,
        [_, arguments @ ..] => with_flags(need(own.join(" ") + FORWARDS), arguments, |flag| {
            listed(COMMON_FLAGS, flag) || is_plain_flag("", flag)
        }),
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

fn is_made_of(word: &str, punctuation: &str) -> bool {
    word.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn is_plain_flag(program: &str, flag: &str) -> bool {
    let Some(name) = flag.strip_prefix('-').filter(|name| !name.is_empty() && is_made_of(name, "-")) else {
        return false;
    };
    if name.starts_with('-') || (listed("go gofmt terraform", program) && name.len() > 2) {
        let name = name.to_ascii_lowercase();
        // A parser may take the start of a name for the whole.
        let is_start_of = |word: &str| name.len() > 2 && word.starts_with(name.trim_start_matches('-'));
        let is_common = listed(COMMON_FLAGS, flag);
        return is_common || !ALARMING.split(' ').any(|word| name.contains(word) || is_start_of(word));
    }
    if program == "cargo" && listed("D W A", name) {
        return true;
    }
    let loads_plugin = name.contains('p') && !listed("cargo tsc vue-tsc go", program);
    !loads_plugin && name.chars().all(|c| c.is_ascii_digit() || PLAIN_LETTERS.contains(c))
}
