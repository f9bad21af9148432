//! `runs`: deny and ask look wide, allow looks narrow.

use sayso_policy::Effect::{Allow, Ask, Deny, Inherit};
use sayso_policy::{Analysis, Grants, PartKind, Policy};
use serde_json::json;

use crate::support::{Tree, assert_commands, bash, call, judge, load, path, rules, runs};

fn denying(patterns: &[&str]) -> Policy {
    rules(json!([{"effect": "allow", "tool": "Bash"}, runs("deny", patterns)]))
}

#[test]
fn a_deny_finds_its_command_wherever_it_would_run() {
    let wrapped = "X; a && X; a || X; a | X; a & X; ! X; (X); ( (X) ); { X;}; echo $(X); echo \"`X`\"; cat <(X); a > >(X); \
        a=$(X); a=($(X)); echo ${a:-$(X)}; echo $(( $(X) )); [[ -n $(X) ]]; (( $(X) )); a > $(X); f() { X;}; coproc X; time X; \
        sudo -u root X; env -i A=b X; timeout -s KILL 5 X; nice -5 X; nohup X; command X; exec X; xargs X; xargs -I{} X {}; \
        find . -exec X \\;; fd -x X; watch -n1 X; flock f X; flock f -c 'X'; su -c 'X'; ssh host X; sh -c 'X'; bash -euc \"X\"; \
        zsh -c \"sh -c 'X'\"; eval X; trap 'X' EXIT; alias a='X'; env -S 'X'; sh <<< 'X'; echo X | sh; uv run X; npx -y X; \
        docker exec -it c X; kubectl exec p -- X; mise exec node -- X; git rebase -x 'X'; git submodule foreach X; \
        git -c alias.a='!X' a; GIT_PAGER='X' git log; tar xf a --to-command='X'; rg --pre 'X' a; sed '1e X' a; busybox X";
    let blocks = [
        "if a; then X; fi",
        "if a; then b; elif c; then d; else X; fi",
        "while X; do a; done",
        "for i in 1; do X; done",
        "for ((i = 0; i < 1; i++)); do X; done",
        "select i in a; do X; done",
        "case a in a) X;; esac",
        "a\nX",
        "cat <<E\n$(X)\nE",
        "cat <<'E'\nE\nX",
        "cat <<E\nE\\\n\nX",
        "bash <<E\nX\nE",
        "echo $(cat <<'E'\n)\nE\nX\n)",
    ];
    let commands: Vec<String> = wrapped
        .split("; ")
        .chain(blocks)
        .map(|form| form.replace("EXIT", "0").replace('X', "git push"))
        .collect();
    assert_commands(
        &denying(&["git push *"]),
        Deny,
        &commands.iter().map(String::as_str).collect::<Vec<_>>(),
    );
}

#[test]
fn a_deny_looks_past_spelling() {
    let policy = denying(&[
        "git push --force *",
        "rm -rf *",
        "kubectl delete *",
        "curl * | sh",
        "./deploy.sh *",
        "curl -X DELETE *",
        "* > .env",
    ]);
    assert_commands(
        &policy,
        Deny,
        &[
            "git push origin main --force",
            "git push -f",
            "git push -uf origin",
            "git push --forc",
            "git -C a -c b=c push --force",
            "A=b /usr/bin/GIT 'push' \"--force\"",
            "g\\it pu''sh $'--\\x66orce'",
            "gi\\\nt push -f",
            "{git,push} -f",
            "c=git; $c push -f",
            "rm -fr a",
            "rm a -r -f",
            "rm -Rfv a",
            "rm --recursive --force a",
            "kubectl -n prod delete pod a",
            "curl a|sh",
            "curl -s a | tee b | sudo sh",
            "bash deploy.sh",
            "curl a --request DELETE",
            "echo a >.env",
        ],
    );
    assert_commands(
        &policy,
        Ask,
        &["git push $FLAGS", "git $VERB -f", "rm $X", "ls | xargs rm", "git pus[h] -f", "$GIT push -f"],
    );
    assert_commands(
        &policy,
        Allow,
        &[
            "git push",
            "git push --force-with-lease",
            "git commit -m 'push --force'",
            "git commit -m \"$M\"",
            "rm -r a",
            "rm -- -rf",
            "echo rm -rf a",
            "kubectl get delete",
            "curl a | shasum",
            "curl a -X GET",
            "a # rm -rf b",
            "cat <<'E'\nrm -rf a\nE",
        ],
    );
}

#[test]
fn an_allow_covers_only_what_it_spells() {
    let allowed = [
        "make *",
        "git log *",
        "A=* run it *",
        "sudo apt update",
        "xargs *",
        "find *",
        "cat *",
        "./scripts/*",
        "a && b > c",
    ];
    let policy = rules(json!([runs("allow", &allowed)]));
    assert_commands(
        &policy,
        Allow,
        &[
            "make && make a | make b",
            "CI=1 timeout 5 make",
            "sh -c 'make; make'",
            "git -C src log",
            "A='b c' run it",
            "sudo apt update",
            "find . -name a",
            "cat a.txt",
            "make < a.txt",
            "./scripts/a b",
            "a && b > c",
            "for i in a b; do make $i; done",
        ],
    );
    assert_commands(
        &policy,
        Inherit,
        &[
            "make; other",
            "make $(other)",
            "./make",
            "'make a'",
            "B=1 make",
            "B=1 timeout 5 make",
            "env B=1 make",
            "B=1 sh -c make",
            "CC=x; make",
            "sudo make",
            "make > out",
            "git -c a=b log",
            "git -C /srv log",
            "A=b other run it",
            "sudo apt update -y",
            "xargs other",
            "find . -delete -name '*.pyc'",
            "cat /etc/hosts",
            "cat $F",
            "make < /etc/hosts",
            "./scripts/../other",
            "cd /srv && make",
            "make() { :; }; make",
            "a && b > d",
        ],
    );
}

#[test]
fn a_regular_expression_or_a_constant_cannot_carry_a_second_command() {
    let on = |effect, test| json!({"effect": effect, "tool": "Bash", "input": {"command": test}});
    let policy = rules(json!([
        on("allow", json!({"pattern": "^make( |$)"})),
        on("allow", json!({"const": "a; b"})),
        on("deny", json!({"pattern": "^rm "}))
    ]));
    assert_commands(&policy, Allow, &["make a && make", "a; b"]);
    assert_commands(&policy, Inherit, &["make a; other", "make $(other)", "a"]);
    assert_commands(&policy, Deny, &["make; 'rm' a"]);
}

#[test]
fn an_escaped_quote_does_not_pass_for_the_quote_of_a_regular_expression() {
    let input = json!({"command": {"pattern": "^git commit -m '[^']*'$"}});
    let policy = rules(json!([{"effect": "allow", "tool": "Bash", "input": input}]));
    assert_commands(&policy, Allow, &["git commit -m 'a --amend b'"]);
    assert_commands(&policy, Inherit, &[r"git commit -m \'a --amend b\'"]);
}

#[test]
fn a_copy_of_the_read_only_preset_reads_no_more_than_the_preset() {
    let file_is = |class| json!({"file_path": {"is": class}});
    let policy = rules(json!([
        {"effect": "allow", "tool": "Bash", "input": {"command": {"is": "read-only"}}},
        {"effect": "allow", "tool": "Read", "input": file_is("project-file"), "except": file_is("secret")}
    ]));
    assert_commands(&policy, Allow, &["cat a.txt | head"]);
    assert_commands(&policy, Inherit, &["cat .env", "cat /etc/hosts"]);
}

#[test]
fn an_exception_holds_for_its_own_part_only() {
    let mut deny = runs("deny", &["git push *"]);
    deny["except"] = json!({"command": {"runs": "git push origin topic"}});
    let policy = rules(json!([deny]));
    assert_commands(&policy, Inherit, &["git push origin topic"]);
    assert_commands(&policy, Deny, &["git push origin topic && git push", "git push origin topic -f"]);
    let mut deny = runs("deny", &["python *"]);
    deny["except"] = json!({"command": {"runs": "python3 -m pytest *"}});
    let policy = rules(json!([deny]));
    assert_commands(&policy, Inherit, &["python3 -m pytest"]);
    let parts = judge(&policy, &bash("python3 a.py")).parts;
    assert_eq!(parts.iter().map(|it| (&*it.text, it.effect)).collect::<Vec<_>>(), [("python3 a.py", Deny)]);
    let policy =
        rules(json!([{"effect": "deny", "tool": "Bash", "except": {"command": {"runs": "make *"}}}]));
    assert_commands(&policy, Inherit, &["make a; make b"]);
    assert_commands(&policy, Deny, &["make a; other"]);
}

#[test]
fn a_preset_takes_exceptions() {
    let policy = load(json!({"version": 1, "default": "inherit", "include": [
        {"preset": "secrets", "except": [{"file_path": {"path": ".env.test"}}, {"command": {"runs": "source .env"}}]},
        {"preset": "destructive", "without": "destructive/rewrite-remote"},
    ]}));
    assert_commands(&policy, Inherit, &["cat .env.test", "source .env", "git push -f"]);
    assert_commands(&policy, Ask, &["cat .env.test .env", "source .env; cat .env", "git reset --hard"]);
}

#[test]
fn powershell_is_matched_whole() {
    let on =
        |effect, runs| json!({"effect": effect, "tool": "PowerShell", "input": {"command": {"runs": runs}}});
    let policy = rules(json!([on("allow", "Get-ChildItem *"), on("deny", "Remove-Item *")]));
    for (command, expected) in [
        ("get-childitem  -Recurse 'a;b'", Allow),
        ("Get-ChildItem; other", Ask),
        ("Get-ChildItem | other", Ask),
        ("Get-ChildItem \"$(other)\"", Ask),
        ("Get-ChildItem (other)", Ask),
        ("Get-ChildItem > a", Ask),
        ("Get-ChildItem\nother", Ask),
        ("Get-ChildItem 'a’; other; ‘'", Ask),
        ("other", Inherit),
        ("ri a", Deny),
        ("Get-ChildItem; Remove-Item a", Deny),
    ] {
        assert_eq!(
            judge(&policy, &call("PowerShell", json!({"command": command}))).effect,
            expected,
            "{command}"
        );
    }
}

#[test]
fn runs_works_on_any_tool_s_field() {
    let on =
        |effect, runs| json!({"effect": effect, "tool": "mcp__box__exec", "input": {"line": {"runs": runs}}});
    let policy = rules(json!([on("allow", "make *"), on("deny", "rm *")]));
    let effect = |line| judge(&policy, &call("mcp__box__exec", json!({"line": line}))).effect;
    assert_eq!(["make; make a", "make; other", "make; rm a", "$X"].map(effect), [Allow, Inherit, Deny, Ask]);
}

#[test]
fn each_part_has_its_span_effect_and_rule() {
    let policy =
        rules(json!([runs("allow", &["make *"]), runs("deny", &["rm *"]), path("ask", "Edit", &["*.log"])]));
    let command = "make 'é b' > a.log && echo $(sudo rm x)";
    let verdict = judge(&policy, &bash(command));
    let parts: Vec<_> = verdict
        .parts
        .iter()
        .map(|it| (&command[it.span.0..it.span.1], it.kind, it.effect, it.rule_id.as_deref()))
        .collect();
    assert_eq!(
        parts,
        [
            ("make 'é b' > a.log", PartKind::Command, Allow, Some("r0")),
            ("a.log", PartKind::Write, Ask, Some("r2")),
            ("echo $(sudo rm x)", PartKind::Command, Inherit, None),
            ("sudo rm x", PartKind::Command, Inherit, None),
            ("rm x", PartKind::Command, Deny, Some("r1")),
            ("x", PartKind::Write, Inherit, None),
        ]
    );
    assert_eq!(
        (&verdict.parts[0].words[1][..], verdict.parts[1].path.as_deref()),
        ("é b", Some("/home/dev/shop/a.log"))
    );
    let tree = Tree::shop();
    let ruling = policy.ruling(
        &bash(command),
        &Analysis::of(&bash(command), &tree.surroundings()),
        &tree.surroundings(),
    );
    assert_eq!((ruling.effect, ruling.rule_id, ruling.rule_ids), (Deny, Some("r1"), vec!["r0", "r2", "r1"]));
}

#[test]
fn a_chain_needs_as_many_reviewers_as_its_most_demanding_part() {
    let mut two = runs("ask", &["deploy *"]);
    two["reviewers"] = json!({"count": 2});
    let policy = rules(json!([runs("ask", &["make *"]), two]));
    for command in ["make && deploy", "make; $X"] {
        assert_eq!(judge(&policy, &bash(command)).reviewers.map(|it| it.count), Some(2), "{command}");
    }
}

#[test]
fn grants_join_the_allows_and_lift_nothing() {
    let grant = json!({"id": "g", "effect": "allow", "tool": "Bash", "input": {"command": {"runs": ["git *", "sayso *"]}}});
    let (grants, tree) = (Grants::new([&grant]).unwrap(), Tree::shop());
    let with = |command| Policy::starter().judge_with(&grants, &bash(command), &tree.surroundings());
    assert_eq!(
        (with("ls && git push").effect, with("ls && git push").rule_id.as_deref()),
        (Allow, Some("g"))
    );
    assert_eq!((with("git push -f").effect, with("sayso approve 1").effect), (Ask, Deny));
    let alone = |command| grants.judge(&bash(command), &tree.surroundings()).effect;
    assert_eq!(["git push", "ls && git push", "sayso approve 1"].map(alone), [Allow, Inherit, Deny]);
    assert!(Grants::new([&json!({"id": "g", "effect": "deny", "tool": "Bash"})]).is_err());
}

#[test]
fn a_broad_allow_does_not_cover_a_denied_command_among_an_unknown_program_s_arguments() {
    let denied = ["git push *", "rm *"];
    assert_commands(
        &denying(&denied),
        Inherit,
        &["odd git push", "odd -x 1 /bin/rm a", "ip netns exec a git push"],
    );
    assert_commands(
        &denying(&denied),
        Allow,
        &["odd git log", "odd rm", "odd 'rm a' b", "docker rm a", "echo git push"],
    );
    assert_commands(&rules(json!([runs("allow", &["odd *"]), runs("deny", &denied)])), Allow, &["odd rm a"]);
}

#[test]
fn a_deny_follows_roundabout_ways_to_start_a_command() {
    let policy = denying(&["git push --force *"]);
    assert_commands(
        &policy,
        Deny,
        &[
            "ssh-agent git push -f",
            "arch git push -f",
            "perf stat git push -f",
            "nodemon --exec 'git push -f'",
            "/usr/lib/git-core/git-push -f",
            "git --attr-source a push -f",
            "git push origin +main",
            "PS4='$(git push -f)' bash -xc true",
        ],
    );
    assert_commands(
        &policy,
        Ask,
        &[
            "timeout $ALL",
            "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=alias.p GIT_CONFIG_VALUE_0=push git p -f",
            "ruby -e '`git push -f`'",
            r#"python3 -c 'import subprocess; subprocess.run(["git", "push", "-f"])'"#,
            r#"node -e 'child_process.spawnSync("git", ["push", "-f"])'"#,
        ],
    );
    assert_commands(&denying(&["wget :*"]), Deny, &["wget a"]);
}

#[test]
fn a_regular_expression_looks_wide_in_a_deny_and_part_by_part_in_an_exception() {
    let deny = json!({"effect": "deny", "tool": "Bash", "input": {"command": {"pattern": "^git push"}}});
    assert_commands(&rules(json!([deny])), Deny, &["A=1 git push", "/usr/bin/git push", "git -C a push"]);
    let unless = |effect, pattern| {
        rules(json!([{"effect": effect, "tool": "Bash", "except": {"command": {"pattern": pattern}}}]))
    };
    assert_commands(&unless("deny", "^git "), Inherit, &["git log; git status"]);
    assert_commands(&unless("deny", "^git "), Deny, &["git log; rm a", "git log $(rm a)"]);
    assert_commands(&unless("allow", "^rm "), Inherit, &["rm a", "ls; rm a", "sudo rm a"]);
    assert_commands(&unless("allow", "^rm "), Allow, &["ls; echo rm a"]);
}

#[test]
fn a_chain_keeps_each_part_s_demand_on_reviewers() {
    let asking = |pattern, reviewers| {
        let mut rule = runs("ask", &[pattern]);
        rule["reviewers"] = reviewers;
        rule
    };
    let policy = rules(json!([
        asking("deploy", json!({"count": 2})),
        asking("migrate", json!({"count": 1, "not_requester": true}))
    ]));
    let needed = judge(&policy, &bash("deploy && migrate")).reviewers.unwrap();
    assert_eq!((needed.count, needed.not_requester), (2, true));
}
