//! The tools that may be suggested, each of which tests, builds, checks, formats or lists what it is given.
//! A flag is listed only if no value lets it load code, overwrite a chosen file, delete or upload.

use super::arguments::Operands::{
    self, ForgeEndpoint, Names, None, OnForge, Paths, Solutions, TestModules, Tests, TestsOrFolders,
};

pub struct Tool {
    /// Programs, and after a colon their subcommands.
    pub commands: &'static str,
    pub operands: Operands,
    /// As [`super::arguments`] writes them.
    pub flags: &'static str,
}

/// Harmless for each tool that has them.
pub const COMMON_FLAGS: &str =
    "--verbose --quiet --silent --color --no-color --help --version --all --check --strict";
/// Harmless for each runner that a project's script is likely to be.
pub const FORWARDED_FLAGS: &str = "-v -t= -k= -x -run= -count= -race -short --run --ci --bail --coverage --no-coverage \
    --watch=false --watchAll --runInBand --passWithNoTests --testNamePattern= --testPathPattern= --testPathPatterns= \
    --grep= --filter= --fix --noEmit --max-warnings= --nocapture --reporter=dot,verbose,list,line,json";
/// Those of task runners themselves.
pub const RUNNER_FLAGS: &str = "-q -s -k -r -B -j= -w= -pl= -am --jobs= --keep-going --recursive --workspace= \
    --workspaces --filter= --if-present --offline --batch-mode --no-daemon --parallel --continue --info --stacktrace \
    --console=plain --tests= -Dtest== -DskipTests";

const fn tool(commands: &'static str, operands: Operands, flags: &'static str) -> Tool {
    Tool { commands, operands, flags }
}

pub const TOOLS: &[Tool] = &[
    tool(
        "cargo: test, build, check, clippy, fmt, doc, bench, tree, metadata, nextest run",
        Paths,
        "-- -q -v -r -p= -j= -F= -E= -D= -W= -A= --package= --workspace --exclude= --lib --bins --bin= --tests --test= \
         --examples --example= --benches --bench= --doc --all-targets --features= --all-features --no-default-features \
         --release --profile= --locked --offline --frozen --no-run --no-fail-fast --no-deps --message-format= --depth= \
         --format-version= --nocapture --no-capture --show-output --exact --ignored --include-ignored --list --skip= \
         --test-threads=",
    ),
    tool(
        "go: test, build, vet, fmt, doc, list, mod tidy, mod verify, mod why, mod graph",
        Paths,
        "-v -m -u -p= -all -src -short -race -cover -json -deps -failfast -benchmem -run= -skip= -list= -bench= \
         -benchtime= -count= -timeout= -parallel= -shuffle= -tags= -covermode= -coverpkg= -o=/dev/null",
    ),
    tool("gofmt rustfmt clang-format", Paths, "-l -d -s -w -i --dry-run --Werror --edition="),
    tool("staticcheck shellcheck", Paths, "-x -S= --severity="),
    tool("swiftlint ktlint tflint", None, "--recursive"),
    tool(
        "golangci-lint: run",
        Paths,
        "-v -E= -D= --fix --fast --new --new-from-rev= --enable= --enable-only= --disable= --disable-all --timeout= \
         --build-tags= --max-issues-per-linter= --max-same-issues=",
    ),
    tool(
        "pytest",
        TestsOrFolders,
        "-q -v -x -s -l -k= -m= -n= -rA -ra -rf -rs --lf --ff --sw --co --last-failed --collect-only --no-header \
         --maxfail= --durations= --timeout= --ignore= --deselect= --tb= --disable-warnings --cov= --no-cov \
         --cov-fail-under= --cov-report=term,term-missing",
    ),
    tool("unittest: discover", None, "-v -q -f -b -k= -s=test,tests"),
    tool("unittest", TestModules, "-v -q -f -b -k="),
    tool("manage.py: test, check", TestModules, "-v= -k= --failfast --keepdb --parallel"),
    tool(
        "mypy pyright",
        Paths,
        "--ignore-missing-imports --check-untyped-defs --show-error-codes --no-error-summary --pretty --python-version=",
    ),
    tool("ruff: check, format", Paths, "-q --fix --diff --statistics --select= --ignore= --output-format="),
    tool(
        "flake8 pylint black isort",
        Paths,
        "-q --diff --check-only --count --statistics --select= --disable= --max-line-length=",
    ),
    tool("tsc vue-tsc", Paths, "-b -p= --build --project= --noEmit --pretty --skipLibCheck"),
    tool("eslint stylelint", Paths, "--fix --cache --ext= --max-warnings="),
    tool("prettier", Paths, "-c -l -w --write --list-different --ignore-unknown"),
    tool("biome: check, lint, format", Paths, "--write"),
    tool(
        "jest",
        Paths,
        "-i -t= --ci --bail --coverage --no-coverage --no-cache --runInBand --watchAll --passWithNoTests --forceExit \
         --detectOpenHandles --maxWorkers= --testNamePattern= --testPathPattern= --testPathPatterns= --testTimeout=",
    ),
    tool("vitest: run", Paths, FORWARDED_FLAGS),
    tool("vitest", Tests, FORWARDED_FLAGS),
    tool(
        "playwright: test",
        Paths,
        "-g= -x --grep= --project= --workers= --retries= --timeout= --list --reporter=dot,list,line",
    ),
    tool("mocha", Tests, "-b -g= -t= --bail --grep= --timeout= --recursive --exit --reporter=dot,spec,min"),
    tool("node: --test", Tests, "--test-name-pattern= --test-concurrency= --test-reporter=dot,spec,tap"),
    tool("bun: test", Tests, "-t= --bail --coverage --timeout="),
    tool("next vite ng: build", None, ""),
    tool(
        "rspec",
        Tests,
        "-b -e= -t= --example= --tag= --seed= --fail-fast --only-failures --format=documentation,progress",
    ),
    tool("rails: test", Tests, "-v -f -n= --name= --seed="),
    tool("rails: routes", None, "-g= -c="),
    tool("rubocop", Paths, "-a -A --autocorrect --autocorrect-all --parallel --only= --except="),
    tool("phpunit pest", Tests, "--filter= --group= --testsuite= --testdox --stop-on-failure"),
    tool("php: artisan test", Tests, "--filter= --group= --testsuite= --parallel --stop-on-failure"),
    tool("phpstan: analyse", Paths, "--level= --memory-limit= --no-progress"),
    tool(
        "mix: test",
        Tests,
        "--trace --failed --stale --cover --only= --exclude= --seed= --max-failures= --warnings-as-errors",
    ),
    tool("mix: compile, format, credo, dialyzer", Paths, "--warnings-as-errors --check-formatted"),
    tool(
        "dotnet: test, build, format",
        Solutions,
        "-c=Debug,Release --configuration=Debug,Release -v=q,m,n,d --verbosity=quiet,minimal,normal,detailed \
         --filter= --no-build --no-restore --nologo --verify-no-changes",
    ),
    tool("mvn ./mvnw: test, verify", None, "-q -B -o -am -pl= --batch-mode -Dtest== -DskipTests"),
    tool(
        "gradle ./gradlew: test",
        None,
        "-q --tests= --offline --no-daemon --info --stacktrace --console=plain",
    ),
    tool("swift: test, build", None, "-v -c=debug,release --parallel --filter= --skip="),
    tool("dart flutter: test", Tests, "--coverage --name= --plain-name="),
    tool("dart flutter: analyze, format", Paths, "--fatal-infos --set-exit-if-changed"),
    tool("ctest", None, "-V -N -R= -E= -L= -j= --parallel= --test-dir= --output-on-failure --rerun-failed"),
    tool("cmake: --build", Paths, "-j= --parallel= --config="),
    tool("terraform: fmt, validate", Paths, "-check -diff -recursive -json -no-color"),
    tool("helm: lint", Paths, ""),
    tool(
        "kubectl: get pods, get deployments, get services, get jobs, get nodes, get events",
        Names,
        "-A -n= -l= --namespace= -o=wide,name",
    ),
    tool("docker: ps, images, compose ps", Names, "-a -q --filter= --format="),
    tool("npm: ls, outdated", Names, "--depth= --json"),
    tool("pip: list, show, freeze", Names, "--outdated"),
    // Without other flags, both stop rather than overwrite a change.
    tool("git: merge, switch", Paths, "--no-edit --no-ff --ff-only --no-commit"),
    tool(
        "gh glab: pr view, pr list, pr diff, pr checks, pr status, mr view, mr list, mr diff, issue view, issue list, \
         run view, run list, repo view, release view, release list, workflow view, workflow list",
        OnForge,
        "-c -q= -L= --comments --patch --name-only --required --watch --log --log-failed --json= --jq= \
         --template= --state= --limit= --author= --assignee= --label= --search= --branch= --base= --head= \
         --workflow= --job= --status= --commit=",
    ),
    tool("gh: api", ForgeEndpoint, "-q= --jq= --paginate --slurp"),
];

impl Tool {
    /// How many of `words`, which follow `program`, are a subcommand of this tool.
    pub fn subcommand(&self, program: &str, words: &[&str]) -> Option<usize> {
        let (programs, subcommands) = self.commands.split_once(": ").unwrap_or((self.commands, ""));
        programs.split(' ').find(|it| *it == program)?;
        if subcommands.is_empty() {
            Some(0)
        } else {
            subcommands.split(", ").find_map(|it| starts_with(words, it))
        }
    }
}

/// How many of `words` are this phrase.
pub fn starts_with(words: &[&str], phrase: &str) -> Option<usize> {
    let length = phrase.split(' ').count();
    words.get(..length)?.iter().copied().eq(phrase.split(' ')).then_some(length)
}
