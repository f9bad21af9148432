//! Commands that destroy things or print credentials, by program.

use super::{Findings, Invocation};
use crate::arg::Arg;
use crate::class::Class::{self, *};
use crate::runs_wide::{arguments_match, has_flag};
use crate::truth::Truth;
use crate::words::{listed, pieces};

/// `runs` patterns for the arguments, separated by `; `. A word may list choices, as in `rm|remove`.
type Hazards = &'static [(Class, &'static str)];

fn hazards(program: &str) -> Hazards {
    match program {
        "git" => &[
            (
                DiscardsWork,
                "reset --hard *; clean *; checkout --force|-B *; \
                switch --force|--discard-changes|-C|--force-create *; stash drop|clear *; branch -D|--force *; \
                reflog expire|delete|drop *; gc --prune=now|--prune=all *; prune *; filter-branch|filter-repo *; \
                update-ref -d *; worktree remove --force *; rm --force *; submodule deinit|update --force *; \
                read-tree --reset *; checkout-index --force *",
            ),
            (RewritesRemote, "push --force|--force-with-lease|--delete|--mirror|--prune *; push * +*|:* *"),
            (PrintsSecret, "credential fill *; credential-* get *"),
        ],
        "hg" | "sl" => &[
            (DiscardsWork, "revert|purge|strip|rollback *; update|up|goto --clean|-C *"),
            (RewritesRemote, "push --force|-f *"),
        ],
        "svn" => &[
            (DiscardsWork, "revert *; cleanup --remove-unversioned *"),
            (RewritesRemote, "rm|delete|del *://* *"),
        ],
        "p4" => &[(DiscardsWork, "revert|obliterate *")],
        "bfg" => &[(DiscardsWork, "*")],
        "jj" => &[(DiscardsWork, "abandon|restore *")],
        "gh" | "glab" => &[
            (
                DeletesData,
                "repo|release|issue|gist|secret|variable|label|run|project|codespace|ssh-key|gpg-key delete|delete-asset *; \
                api --method * DELETE|delete *; api -XDELETE|--method=DELETE *",
            ),
            (RewritesRemote, "repo sync --force *"),
            (PrintsSecret, "auth token *; auth status --show-token|-t *; config get * *token *"),
        ],
        "docker" | "podman" | "nerdctl" => &[
            (
                DeletesData,
                "system prune|reset *; volume rm|remove|prune *; container prune *; image prune --all *; \
                compose down|rm -v|--volumes *; rm -v|--volumes *; container rm -v|--volumes *; stack rm *; \
                machine rm|reset *; swarm leave *",
            ),
            (PrintsSecret, "secret inspect *"),
        ],
        "docker-compose" | "podman-compose" => &[(DeletesData, "down|rm -v|--volumes *")],
        "kubectl" | "oc" => &[
            (DeletesData, "delete|drain *; replace --force *; apply --prune *"),
            (
                PrintsSecret,
                "get secret|secrets|secret/*|secrets/*|*,secret|*,secrets|secret,*|secrets,* --output|--template *; \
                config view --raw|--flatten *; create token *; whoami -t *",
            ),
        ],
        "helm" | "helmfile" => &[(DeletesData, "uninstall|delete|del|un|destroy *")],
        "terraform" | "tofu" | "terragrunt" => &[
            (
                DeletesData,
                "destroy|force-unlock *; run-all|run destroy *; apply -destroy|-auto-approve *; \
                run-all|run apply -destroy|-auto-approve *; state rm|push *; workspace delete *",
            ),
            (PrintsSecret, "state pull *; output -json; output * *password*|*secret*|*token*|*_key *"),
        ],
        "pulumi" => {
            &[(DeletesData, "destroy|down *; stack rm *; state delete *"), (PrintsSecret, "--show-secrets *")]
        }
        "kubeadm" => &[(DeletesData, "reset *")],
        "istioctl" => &[(DeletesData, "uninstall *")],
        "nomad" => &[(DeletesData, "* -purge *")],
        "cdk" | "aws-cdk" | "cdktf" | "skaffold" | "amplify" | "eb" | "kops" | "vagrant" | "sam"
        | "serverless" | "sls" | "sst" | "eksctl" | "minikube" | "kind" | "azd" | "virsh" | "multipass"
        | "colima" => &[(DeletesData, "destroy|delete|remove|down|undefine|terminate *")],
        "aws" | "awslocal" => &[
            (
                DeletesData,
                "s3 rm|rb *; s3 sync --delete *; \
                ** delete-*|terminate-*|purge-*|deregister-image|batch-delete-*|schedule-key-deletion *",
            ),
            (
                PrintsSecret,
                "secretsmanager get-secret-value|batch-get-secret-value *; ssm --with-decryption *; \
                configure export-credentials *; configure get *key*|*token* *; sts get-session-token *; \
                iam create-access-key *; kms decrypt *",
            ),
        ],
        "gcloud" | "gsutil" | "bq" => &[
            (
                DeletesData,
                "* delete|destroy|rm|rb *; rsync -d *; * rsync --delete-unmatched-destination-objects *",
            ),
            (PrintsSecret, "auth * print-*-token *; secrets versions access *"),
        ],
        "az" => &[
            (DeletesData, "* delete|delete-batch|purge *"),
            (
                PrintsSecret,
                "account get-access-token *; keyvault secret show|download *; * keys list *; \
                * show-connection-string|create-for-rbac *; * credential show|reset *",
            ),
        ],
        "doctl" | "hcloud" | "linode-cli" | "fly" | "flyctl" | "railway" | "wrangler" | "turso"
        | "neonctl" | "pscale" | "argocd" | "flux" | "vercel" | "netlify" | "heroku" | "firebase" | "k3d"
        | "velero" | "azcopy" | "oci" | "openstack" | "ibmcloud" | "scw" | "consul" | "influx" | "rpk" => &[
            (DeletesData, "* delete|destroy|remove|rm|*:delete|*:destroy|pg:reset *; uninstall *"),
            (
                PrintsSecret,
                "auth token *; auth:token|config:get|env:get|env:list *; config; config -a|--app; variables",
            ),
        ],
        "rclone" | "mc" | "s3cmd" | "restic" | "borg" => {
            &[(DeletesData, "delete|purge|sync|rm|rb|del|forget|prune *")]
        }
        "supabase" => &[(DeletesData, "db reset *; projects delete *; stop --no-backup *")],
        "prisma" => &[(DeletesData, "migrate reset *; db push --force-reset|--accept-data-loss *")],
        "drizzle-kit" => &[(DeletesData, "push --force *")],
        "knex" => &[(DeletesData, "migrate:rollback --all *")],
        "wp" => &[(DeletesData, "db reset|drop|clean *; site empty *")],
        "mvn" | "mvnw" | "gradle" | "gradlew" => {
            &[(DeletesData, "* flyway:clean|*flywayClean|liquibase:dropAll|dropAll *")]
        }
        "rails" | "rake" | "sequelize" | "sequelize-cli" | "typeorm" | "mikro-orm" | "artisan"
        | "console" | "ace" | "drush" => &[
            (
                DeletesData,
                "* db:drop*|db:reset|db:purge*|db:truncate_all|db:migrate:reset|db:schema:load|db:wipe|\
                db:seed:replant|db:migrate:undo:all|migration:fresh|migration:reset|migration:refresh|sql-drop|sql:drop|\
                migrate:fresh|migrate:reset|migrate:refresh|*schema:drop|*database:drop *",
            ),
            (PrintsSecret, "credentials:show *"),
        ],
        "manage.py" | "django-admin" | "django" => &[(DeletesData, "flush|reset_db *; migrate * zero *")],
        "mix" => &[(DeletesData, "ecto.drop|ecto.reset *; do * ecto.drop*|ecto.reset* *")],
        "alembic" | "flask" => &[(DeletesData, "* downgrade base *")],
        "dotnet-ef" => &[(DeletesData, "database drop *; database update 0 *")],
        "dotnet" => &[
            (DeletesData, "ef database drop *; ef database update 0 *; nuget delete *"),
            (PrintsSecret, "user-secrets list *"),
        ],
        "diesel" | "sqlx" | "dbmate" | "flyway" | "liquibase" | "mysqladmin" | "migrate" | "goose"
        | "atlas" => &[(DeletesData, "* drop|reset|clean|drop-all|dropAll *")],
        "rabbitmqctl" => &[(DeletesData, "reset|force_reset|purge_queue|delete_* *")],
        "dropdb" | "dropuser" | "pg_dropcluster" => &[(DeletesData, "*")],
        "kafka-topics" | "kafka-topics.sh" | "mongorestore" | "pg_restore" => {
            &[(DeletesData, "--delete|--drop|--clean *")]
        }
        "etcdctl" => &[(DeletesData, "del *")],
        "npm" | "pnpm" | "yarn" | "bun" => &[
            (DeletesData, "unpublish|db:reset|db:drop|db:wipe *; run db:reset|db:drop|db:wipe *"),
            (PrintsSecret, "token create *; config get *_auth*|*Token* *"),
        ],
        "cargo" | "gem" => &[(DeletesData, "yank *")],
        "deno" => &[(RunsDownload, "run http://*|https://* *")],
        "crontab" => &[(DeletesData, "-r *")],
        "vault" | "bao" => &[
            (PrintsSecret, "read *; kv get *; print token *"),
            (DeletesData, "delete *; kv delete|destroy *"),
        ],
        "op" => &[(PrintsSecret, "read|inject *; item|document get *")],
        "bw" | "lpass" | "pass" | "gopass" | "keyring" | "secret-tool" => {
            &[(PrintsSecret, "get|show|export|lookup|search|*/* *")]
        }
        "security" => {
            &[(PrintsSecret, "find-generic-password|find-internet-password|dump-keychain|export *")]
        }
        "doppler" | "infisical" => &[(PrintsSecret, "secrets|export *")],
        "sops" | "ansible-vault" | "age" => &[(PrintsSecret, "-d|--decrypt *; decrypt|view *")],
        "gpg" | "gpg2" => &[
            (PrintsSecret, "-d|--decrypt|--export-secret-keys|--export-secret-subkeys *"),
            (DeletesData, "--delete-secret-keys *"),
        ],
        _ if program.starts_with("docker-credential-") => &[(PrintsSecret, "get *")],
        "shred" => &[(DiscardsWork, "*")],
        "shutdown" | "reboot" | "halt" | "poweroff" | "stop-computer" | "restart-computer" | "userdel"
        | "deluser" | "passwd" | "chpasswd" | "visudo" => &[(HarmsSystem, "*")],
        "systemctl" => &[(HarmsSystem, "poweroff|reboot|halt|kexec|rescue|emergency *")],
        "init" | "telinit" => &[(HarmsSystem, "0|1|6")],
        "iptables" | "ip6tables" => &[(HarmsSystem, "-F|--flush *")],
        "csrutil" | "ufw" | "nft" => &[(HarmsSystem, "disable|reset|flush *")],
        "spctl" => &[(HarmsSystem, "--master-disable|--global-disable *")],
        "setenforce" => &[(HarmsSystem, "0")],
        "reg" => &[(HarmsSystem, "delete *")],
        "chmod" | "chown" | "chgrp" => {
            &[(HarmsSystem, "--recursive * /|~|/etc|/usr|/usr/local|/var|/bin|/home|/Users|777 *")]
        }
        "zfs" | "zpool" | "btrfs" => &[(DeletesData, "destroy *; subvolume delete *")],
        "lvremove" | "vgremove" | "pvremove" => &[(DeletesData, "*")],
        "vssadmin" | "wbadmin" | "tmutil" => &[(DeletesData, "delete *")],
        "wsl" => &[(DeletesData, "--unregister *")],
        "fdisk" | "sfdisk" | "gdisk" | "cfdisk" | "diskpart" => &[(HarmsSystem, "/dev/* *; /s *")],
        "parted" => &[(WipesDisk, "* mklabel|mktable|rm *")],
        "sgdisk" => &[(WipesDisk, "-Z|-z|-o|--zap-all|--zap|--clear *")],
        "wipefs" => &[(WipesDisk, "-a|-o|--all|--offset *")],
        "cryptsetup" => &[(WipesDisk, "luksFormat|luksErase|erase *")],
        "nvme" => &[(WipesDisk, "format|sanitize *")],
        "badblocks" => &[(WipesDisk, "-w *")],
        "hdparm" => &[(WipesDisk, "--security-erase* *")],
        "diskutil" => &[(
            WipesDisk,
            "erase*|zeroDisk|randomDisk|secureErase|reformat|partitionDisk *; apfs delete*|erase* *",
        )],
        "blkdiscard" | "format-volume" | "clear-disk" => &[(WipesDisk, "*")],
        "format" | "format.com" => &[(WipesDisk, "*: *")],
        _ if program.starts_with("mkfs")
            || program.starts_with("newfs")
            || listed!("mke2fs mkswap mkdosfs mkntfs", program) =>
        {
            &[(WipesDisk, "* /dev/* *")]
        }
        _ => &[],
    }
}

pub fn study(call: Invocation, found: &mut Findings) {
    let args = call.args.get(found.options_before_verb..).unwrap_or_default();
    let verb = args.first().filter(|verb| verb.is_exact() && !verb.is_flag()).map(|verb| verb.text.as_str());
    for (class, patterns) in hazards(call.program) {
        for pattern in patterns.split(';').map(str::trim_ascii_start) {
            let first = pieces(pattern, b' ').next().unwrap_or_default();
            let may_be = |verb: &str| {
                pieces(first, b'|').any(|it| it == verb || it.starts_with(['-', '*']) || it.ends_with('*'))
            };
            if verb.is_some_and(|verb| !may_be(verb)) {
                continue;
            }
            match arguments_match(pattern, call.program, args) {
                Truth::No => {}
                _ if is_rehearsal(call, verb) || is_excepted(call.program, args) => return,
                // An argument that is not known is no sign of harm.
                truth => found.classes.raise(
                    *class,
                    if truth == Truth::Yes || *class == WipesDisk { truth } else { Truth::Faint },
                ),
            }
        }
    }
    let kills_everything =
        call.program == "kill" && call.args.len() > 1 && call.word(call.args.len() - 1) == "-1";
    found.classes.raise(HarmsSystem, kills_everything.into());
    let removes_all = listed!("docker podman", call.program)
        && call.has("rm rmi")
        && call.has("-f --force")
        && call.args.iter().any(|arg| arg.splits);
    found.classes.raise(DeletesData, removes_all.into());
}

/// Forms that a pattern above takes in, though they do no harm.
fn is_excepted(program: &str, args: &[Arg]) -> bool {
    let pattern = match program {
        "git" => "rm --cached *",
        "kubectl" | "oc" => "get --output=name|--output=wide|-o=name|-o=wide|-oname|-owide *",
        _ => return false,
    };
    arguments_match(pattern, program, args) == Truth::Yes
}

/// It only shows help, or what it would do.
fn is_rehearsal(call: Invocation, verb: Option<&str>) -> bool {
    let options = call.args.iter().take_while(|arg| arg.text != "--");
    let says_so = options
        .into_iter()
        .any(|arg| listed!("--help --dry-run --dryrun --dry-run=client --dry-run=server -WhatIf", &arg.text));
    let takes_n = call.program == "git" && verb.is_some_and(|verb| listed!("clean push rm prune", verb));
    let is_undone = call.has("--no-dry-run -e --exclude -o --push-option");
    let only_lists = call.program.ends_with("disk") && call.has("-l --list");
    (says_so || only_lists || (takes_n && has_flag("-n", "git", call.args) == Truth::Yes))
        && !(call.program == "git" && is_undone)
        || call.word(0) == "help"
}
