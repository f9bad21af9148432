//! Programs that run another command.

use super::flags::Parsed;
use super::{Findings, Invocation, Scrutiny, Use};
use crate::arg::{Arg, UNKNOWN};
use crate::paths::Mode;
use crate::shell::is_name;
use crate::words::listed;

/// When flags are not known, this many words are tried as the start of the inner command.
const MAX_STARTS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Changes nothing that a rule cares about, so only the inner command needs an allow.
    Transparent,
    /// Both it and the inner command need an allow.
    Judged,
    /// Like `Judged`, but it hands its words to a shell.
    Shell,
    /// A project's runner: an allow for it covers what it runs.
    Runner,
    Remote,
}

/// The kind, the flags, and how many operands come before the command.
type Wrapper = (Kind, &'static str, usize);

const CONTAINER: &str = "-ditTP -euwvp= --rm --detach --interactive --tty --privileged --init --no-deps --env= --user= \
    --workdir= --volume= --publish= --name= --network= --env-file= --mount= --platform= --entrypoint=";

fn wrapper(program: &str) -> Option<Wrapper> {
    use Kind::*;
    Some(match program {
        "timeout" | "gtimeout" => {
            (Transparent, "-v -sk= --signal= --kill-after= --foreground --preserve-status", 1)
        }
        "nice" => (Transparent, "-9 -n= --adjustment=", 0),
        "time" => (Transparent, "-plv -f= -a# -o> --format= --verbose --output>", 0),
        "stdbuf" => (Transparent, "-ioe= --input= --output= --error=", 0),
        "nohup" | "noglob" | "nocorrect" | "builtin" | "command" => (Transparent, "", 0),
        "env" => (Transparent, "-i# -uCPa~ -S! --unset~ --chdir~ --ignore-environment# --split-string!", 0),
        "exec" => (Judged, "-cl -a=", 0),
        "sudo" | "doas" | "pkexec" | "run0" | "gsudo" => {
            (Judged, "-AbEHnPSiskK -ugChpRrTtUD= --user= --group= --chdir= --preserve-env? --login", 0)
        }
        "setsid" | "coproc" | "busybox" | "toybox" | "unbuffer" | "chronic" | "fakeroot" | "catchsegv"
        | "entr" | "rlwrap" | "torsocks" | "proxychains" | "proxychains4" | "firejail" | "unshare"
        | "nsenter" | "systemd-run" | "valgrind" | "xvfb-run" | "dbus-run-session" | "setpriv"
        | "prlimit" | "numactl" | "sandbox-exec" | "winpty" | "wsl" | "start-process" | "bwrap"
        | "daemonize" | "eatmydata" | "ifne" | "retry" | "ssh-agent" | "arch" | "linux32" | "linux64"
        | "torify" | "tsocks" | "trickle" | "nocache" | "cpulimit" | "schroot" | "chpst" | "softlimit"
        | "tini" | "dumb-init" | "cgexec" | "systemd-inhibit" | "systemd-cat" | "flatpak-spawn"
        | "heaptrack" | "mpirun" | "mpiexec" | "srun" | "pkgx" => (Judged, "", 0),
        "caffeinate" => (Judged, "-dimsu -tw=", 0),
        "ionice" => (Judged, "-t -cn=", 0),
        "strace" | "ltrace" | "dtruss" => (Judged, "-fcCtTy -espu= -o>", 0),
        "taskset" | "chrt" | "chroot" | "gosu" | "su-exec" | "faketime" | "setarch" | "repeat" | "envdir"
        | "runcon" | "setuidgid" => (Judged, "-cfrio", 1),
        "flock" => (Judged, "-sxnuoF -wE= -c! --nonblock --wait= --timeout= --command!", 1),
        "sshpass" => (Judged, "-e -pdP= -f<", 0),
        "watch" => (Shell, "-dtbegcxp -n= --interval= --differences? --color", 0),
        "hyperfine" | "concurrently" => {
            (Shell, "-Nik -wrmMn= -psc! --warmup= --runs= --prepare! --names=", 0)
        }
        "npx" | "pnpx" | "bunx" | "uvx" => {
            (Runner, "-yq -p= -c! --yes --no-install --package= --from= --with= --call!", 0)
        }
        "cross-env" | "cross-env-shell" | "dotenv" | "env-cmd" | "xcrun" | "corepack" | "watchexec"
        | "shx" => (Runner, "-ef=", 0),
        "nodemon" => (Runner, "-ew= -x! --exec!", 0),
        "ssh" | "mosh" => (Remote, "-46AaCfGgKkMNnqsTtVvXxYy -BbcDEeFIiJLlmOopQRSWw=", 1),
        _ => return None,
    })
}

/// Runners that are a subcommand.
fn runner(program: &str, verb: &str) -> Option<Wrapper> {
    use Kind::*;
    Some(match (program, verb) {
        (
            "uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "rye" | "pipx" | "pixi" | "conda" | "mamba"
            | "micromamba" | "op" | "doppler" | "infisical" | "dotenvx" | "devbox" | "volta" | "dotenv"
            | "railway" | "foreman",
            "run",
        ) => (
            Runner,
            "-qm -np= --frozen --locked --with= --python= --project= --extra= --group= --env-file= --name=",
            0,
        ),
        ("npm" | "pnpm" | "yarn" | "bun", "exec" | "dlx" | "x") => {
            (Runner, "-yq -pw= -c! --yes --package= --call!", 0)
        }
        (
            "bundle" | "composer" | "rbenv" | "pyenv" | "asdf" | "stack" | "cabal" | "opam" | "fnm" | "lerna"
            | "nx" | "tox",
            "exec",
        )
        | ("perf", "stat" | "record" | "trace") => (Runner, "", 0),
        ("mise", "exec" | "x") | ("aws-vault" | "chamber" | "direnv" | "nvm", "exec") | ("rustup", "run") => {
            (Runner, "-c! --command!", 1)
        }
        ("cargo", "watch") => (Runner, "-cq -xwi= -s! --shell!", 0),
        ("docker" | "podman" | "nerdctl" | "docker-compose", "exec" | "run") => (Remote, CONTAINER, 1),
        ("kubectl" | "oc", "exec" | "run") => (Remote, "-it -cn= --container= --namespace=", 1),
        ("devcontainer", "exec") => (Remote, "--workspace-folder=", 0),
        ("limactl", "shell") => (Remote, "--workdir=", 1),
        ("heroku", "run") | ("adb", "shell") => (Remote, "-a= --app=", 0),
        _ => return None,
    })
}

/// Whether the program runs this other one when it is given the name alone.
fn is_own_tool(program: &str, tool: &str) -> bool {
    const PACKAGES: &str = "prisma drizzle-kit knex mikro-orm rimraf supabase sequelize sequelize-cli typeorm cdk sst \
        serverless wrangler vercel firebase prettier";
    match program {
        "yarn" | "pnpm" | "bun" => listed!(PACKAGES, tool),
        "microk8s" | "k3s" | "k0s" | "minikube" => listed!("kubectl helm", tool),
        "sail" | "ddev" | "lando" => listed!("artisan php composer npm mysql psql wp drush", tool),
        "cargo" => tool == "sqlx",
        _ => false,
    }
}

/// Whether a program that Sayso does not know could be a wrapper. In `docker rm a`, the words are the program's own.
pub fn may_be_one(program: &str) -> bool {
    const WITH_OWN_WORDS: &str = "npm pnpm yarn bun deno pip pip3 pipx uv poetry conda cargo go gem bundle \
        composer dotnet brew apt apt-get apt-cache apk dnf yum pacman docker docker-compose podman kubectl helm \
        terraform aws gcloud gsutil az gh glab hg svn make just man tldr pgrep pkill killall whereis";
    !listed!(WITH_OWN_WORDS, program)
}

/// The words as one text, as a program that hands them to a shell joins them.
pub fn joined<'a>(mut words: impl Iterator<Item = &'a Arg>) -> Option<Arg> {
    let plain = |word: &Arg| if word.found.is_some() { UNKNOWN.to_string() } else { word.text.clone() };
    let first = words.next()?;
    Some(words.fold(first.with_text(plain(first)), |mut all, word| {
        all.text.push(' ');
        all.text.push_str(&plain(word));
        all.span.1 = word.span.1;
        all.origin |= word.origin;
        all
    }))
}

/// What `which` prints for a program.
pub fn path_of(program: &Arg) -> Option<Arg> {
    let is_name = program.is_exact() && !program.text.contains(['/', ' ']) && !program.is_flag();
    is_name.then(|| program.with_text(format!("/{}/bin/{}", crate::arg::SOME_NAME, program.text)))
}

pub fn study(call: Invocation, found: &mut Findings) -> bool {
    match call.program {
        "command" if listed!("-v -V", call.word(0)) => {
            found.read_only_if(call.args.iter().all(|it| it.is_exact() && !it.text.contains('/')));
            found.output =
                call.args.get(1).filter(|_| call.args.len() == 2 && call.word(0) == "-v").and_then(path_of);
        }
        "arch" if call.args.is_empty() => found.read_only_if(true),
        // `git-push` is `git push`.
        program if program.starts_with("git-") => {
            let start = program.splitn(2, '-').map(|word| Arg::new(word, call.span));
            found.command(start.chain(call.args.iter().cloned()).collect(), 0, Scrutiny::Watched);
        }
        "su" | "runuser" | "sg" | "script" | "nix-shell" => {
            let parsed = Parsed::new(call.args, &["-lqe -ugsp= -c! --command! --run!"]);
            parsed.report(found);
            let rest = call.args.iter().position(|arg| arg.text == "--").map(|at| at + 1);
            rest.into_iter().for_each(|at| run_from(call, at, Scrutiny::Judged, found));
            if call.program == "script" && parsed.operands.len() > 1 {
                run_from(call, call.args.len() + 1 - parsed.operands.len(), Scrutiny::Judged, found);
            }
        }
        "nix" if call.has("-c --command") => {
            let at = call.args.iter().position(|arg| listed!("-c --command", &arg.text));
            at.into_iter().for_each(|at| run_from(call, at + 1, Scrutiny::Watched, found));
        }
        program => {
            let mut verbs = call.args.iter().enumerate().take(8).filter(|(_, arg)| !arg.is_flag());
            let is_prefix = |at: usize| {
                listed!("compose container tool workspace workspaces foreach run", call.word(at))
                    || (at > 0 && (call.args[at - 1].is_flag() || call.word(at - 1) == "workspace"))
            };
            let starts_command = |word: &str| runner(program, word).is_some() || is_own_tool(program, word);
            let verb = verbs.find(|(at, arg)| starts_command(&arg.text) || !is_prefix(*at));
            match (verb.map(|(at, verb)| (at, runner(program, &verb.text))), wrapper(program)) {
                (Some((at, Some(runner))), _) => unwrap(call, runner, at + 1, found),
                (_, Some(wrapper)) => unwrap(call, wrapper, 0, found),
                (Some((at, _)), _) if is_own_tool(program, call.word(at)) => {
                    run_from(call, at, Scrutiny::Watched, found)
                }
                _ => return false,
            }
        }
    }
    true
}

fn unwrap(call: Invocation, (kind, flags, operands): Wrapper, start: usize, found: &mut Findings) {
    let (parsed, length) = Parsed::leading(&call.args[start..], &[flags]);
    parsed.report(found);
    let mut at = (start + length + operands).min(call.args.len());
    if let Some(program) = parsed.values("entrypoint").last().filter(|program| !program.text.is_empty()) {
        found.command([program].into_iter().chain(&call.args[at..]).cloned().collect(), at, Scrutiny::Remote);
    }
    let dashes = call.args[start..].iter().position(|arg| arg.text == "--").map(|at| start + at + 1);
    if listed!("mise aws-vault chamber kubectl oc op doppler infisical", call.program) {
        at = dashes.unwrap_or(at);
    } else if operands > 0 && kind != Kind::Transparent {
        let (late, length) = Parsed::leading(&call.args[at..], &[flags]);
        late.report(found);
        at += length;
    }
    at += usize::from(call.program == "env" && call.word(at) == "-");
    if listed!("env sudo", call.program) {
        found.uses.extend(
            parsed
                .values(if call.program == "env" { "C chdir" } else { "D chdir" })
                .cloned()
                .map(Use::Folder),
        );
    }
    for volume in parsed.values("v volume").filter(|_| flags == CONTAINER) {
        found.uses.push(Use::Glimpse(
            volume.with_text(volume.text.split(':').next().unwrap_or_default()),
            Mode::Mention,
        ));
    }
    for option in parsed.values("o").filter(|_| call.program == "ssh") {
        let command =
            option.text.split_once(['=', ' ']).filter(|(name, _)| name.to_lowercase().ends_with("command"));
        found.uses.extend(command.map(|(_, text)| Use::Script(option.with_text(text), Scrutiny::Judged)));
    }
    let is_sure = !parsed.has_strange_flag && call.args[..at].iter().all(Arg::is_exact);
    let has_command = call.args[at..].iter().any(|arg| assignment(arg).is_none());
    found.is_transparent =
        kind == Kind::Transparent && is_sure && parsed.is_harmless() && has_command && call.word(0) != "-";
    if call.program == "env" && parsed.has("S split-string") && has_command {
        found.uses.push(Use::Unknown("env splits the text into a command"));
    }
    if !has_command && kind == Kind::Transparent && call.args.iter().any(|arg| arg.splits) {
        found.uses.push(Use::Unknown("its arguments may hold a command"));
    }
    found.may_run_arguments = parsed.has_strange_flag && kind == Kind::Judged;
    let scrutiny = match kind {
        Kind::Runner => Scrutiny::Watched,
        Kind::Remote => Scrutiny::Remote,
        _ => Scrutiny::Judged,
    };
    let opens_shell =
        (listed!("sudo doas", call.program) && parsed.has("s i login")) || call.program == "ssh";
    if listed!("hyperfine concurrently", call.program) {
        found.uses.extend(
            call.args[at..].iter().filter(|arg| !arg.is_flag()).map(|arg| Use::Script(arg.clone(), scrutiny)),
        );
    } else if kind == Kind::Shell || listed!("ssh mosh adb", call.program) || (opens_shell && !has_command) {
        let script = joined(call.args[at..].iter()).or_else(|| call.stdin.filter(|_| opens_shell).cloned());
        found
            .classes
            .raise(crate::Class::RunsDownload, script.as_ref().is_some_and(|it| it.origin.download).into());
        found.uses.extend(script.map(|script| Use::Script(script, scrutiny)));
    } else if kind != Kind::Remote || !parsed.has_strange_flag || call.args.get(at).is_some_and(Arg::is_exact)
    {
        run_from(call, at, scrutiny, found);
    }
    // A flag that is not known may have taken a word as its value.
    let later =
        (at + 1..call.args.len()).filter(|next| !call.args[*next].is_flag() && call.args[*next].is_exact());
    for next in later.take(if parsed.has_strange_flag { MAX_STARTS } else { 0 }) {
        run_from(call, next, if kind == Kind::Remote { scrutiny } else { Scrutiny::Guessed }, found);
    }
}

fn assignment(arg: &Arg) -> Option<String> {
    arg.text.split_once('=').filter(|(name, _)| is_name(name) && !arg.splits).map(|_| arg.text.clone())
}

fn run_from(call: Invocation, at: usize, scrutiny: Scrutiny, found: &mut Findings) {
    let words = call.args.get(at..).unwrap_or_default();
    let takes_assignments = listed!("env sudo cross-env time coproc", call.program);
    let assignments: Vec<String> =
        words.iter().map_while(assignment).take(if takes_assignments { usize::MAX } else { 0 }).collect();
    let mut args = words[assignments.len()..].to_vec();
    // Some hand a lone word to a shell, as in `entr -s 'make && make test'`.
    if let [script] = args.as_slice()
        && script.text.contains(' ')
    {
        found.uses.push(Use::Script(script.clone(), Scrutiny::Guessed));
    }
    if let Some(package) = args.first_mut().filter(|_| scrutiny == Scrutiny::Watched) {
        let is_download = (package.text.starts_with("http") && package.text.contains("://"))
            || (package.text == "-" && call.stdin.is_some_and(|input| input.origin.download));
        found.classes.raise(crate::Class::RunsDownload, is_download.into());
        // `rimraf@5` is `rimraf`.
        package.text.truncate(package.text.rfind('@').filter(|at| *at > 0).unwrap_or(package.text.len()));
    }
    if !args.is_empty() {
        found.uses.push(Use::Command { at: at + assignments.len(), assignments, args, scrutiny });
    }
}
