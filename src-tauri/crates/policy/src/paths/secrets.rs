//! Which files and variables hold credentials.

use crate::arg::{GLOB_SET, has_marker, is_marker};
use crate::truth::Truth;
use crate::wildcard::{could_be, fixed_ends, fold, matches, overlap};
use crate::words::{listed, pieces};

/// The tables behind the class `secret`, under the headings that `sayso policy show` prints.
pub const SECRET_FILES: [(&str, &str); 6] = [
    ("names", NAMES),
    ("name patterns", NAME_PATTERNS),
    ("endings", ENDINGS),
    ("data files called", STEMS),
    ("folders", FOLDERS),
    ("places", PLACES),
];

const NAMES: &str = ".env .envrc .flaskenv .dev.vars .netrc _netrc .npmrc .pypirc .pgpass pgpass.conf \
    .pg_service.conf .my.cnf .mylogin.cnf .htpasswd .git-credentials .gitcookies .dockercfg .dockerconfigjson \
    .s3cfg .boto .passwd-s3fs .vault-token .vault_pass .vault-password .vault_password .vault_pass.txt \
    .terraformrc terraform.rc .databrickscfg .sentryclirc .authinfo .authinfo.gpg .msmtprc .fetchmailrc \
    .smbcredentials .secrets .secret .token .credentials .credentials.json credentials.tfrc.json auth.json \
    kubeconfig wp-config.php local.settings.json key.properties keystore.properties signing.properties \
    secrets.sh credentials.sh .renviron .ftpconfig sftp.json cypress.env.json deploy_key deploy-key private.asc \
    kaggle.json clouds.yaml rclone.conf wallet.dat logins.json key3.db key4.db cookies.sqlite .bash_history .zsh_history \
    .psql_history .mysql_history .python_history .node_repl_history fish_history .claude.json";
const NAME_PATTERNS: &str = ".env.* .env-* .env_* .envrc.* .dev.vars.* id_rsa* id_dsa* id_ecdsa* id_ed25519* \
    ssh_host_*_key *.tfstate.* *.tfvars.json client_secret*.json *service*account*.json *firebase-adminsdk*.json \
    *-key.json *_key.json *_rsa *_ed25519 *_ecdsa *_deploy_key *.env.local *.env.production kubeconfig.*";
const ENDINGS: &str = "env pem key p12 pfx p8 pkcs12 jks keystore ppk kdbx keytab ovpn tfstate tfvars \
    kubeconfig keychain keychain-db secret secrets token publishsettings";
/// A word of the name, in a file with no ending or one of `DATA_ENDINGS`.
const STEMS: &str = "secret secrets credential credentials creds password passwords apikey apikeys token \
    privatekey privkey secretkey clientsecret accesstoken keypair";
const DATA_ENDINGS: &str = "json yml yaml toml ini cfg conf txt csv xml properties enc db plist";
const FOLDERS: &str =
    ".ssh .aws .azure .gnupg .kube .oci .password-store .secrets secrets keychains keyrings";
/// The last names of a path, or a folder on it.
const PLACES: &str = "/.docker/config.json/ /.config/gcloud/ /.config/gh/ /.config/hub/ /.config/glab-cli/ \
    /.config/op/ /.config/doctl/ /.config/rclone/ /.config/sops/ /.config/github-copilot/ /.config/stripe/ \
    /.config/configstore/ /.config/netlify/ /.config/.wrangler/ /.config/containers/auth.json/ /.fly/config.yml/ \
    /.config/google-chrome/ /.config/chromium/ /.mozilla/firefox/ /google/chrome/ /.m2/settings.xml/ \
    /.m2/settings-security.xml/ /.gradle/gradle.properties/ /.bundle/config/ /.nuget/nuget/nuget.config/ \
    /.config/pip/pip.conf/ /.config/pypoetry/auth.toml/ /.config/helm/registry/ /.config/argocd/ /.config/ngrok/ \
    /.config/solana/ /.dbt/profiles.yml/ /.snowsql/config/ /.snowflake/ /.railway/config.json/ /.wrangler/config/ \
    /.subversion/auth/ /.mc/config.json/ /.cloudflared/ \
    /.hex/hex.config/ /.gemini/oauth_creds.json/ /.microsoft/usersecrets/ /etc/shadow/ /etc/gshadow/ \
    /etc/master.passwd/ /etc/ssl/private/ /etc/kubernetes/ /etc/wireguard/ /etc/rancher/k3s/k3s.yaml/";
/// Words that mark a file as a pattern to copy from.
const TEMPLATE_WORDS: &str = "example examples sample template tmpl tpl dist defaults schema pub";
/// A file with one of these in its name is about credentials, or no such thing, and holds none.
const TOPICS: &str = "password-reset. reset-password. forgot-password. design-token. secret-scan";
const PUBLIC_WORDS: &str = "public cert certificate fullchain chain ca cacert bundle";
/// Folders of translations and screens, where `auth.json` and `password.xml` are wording.
const WORDING_FOLDERS: &str = "locales locale i18n lang translations messages layout drawable";
const CODE_ENDINGS: &str = "rs go py js mjs cjs ts tsx jsx rb java kt cs c h cc cpp hpp swift php ex exs scala \
    md rst html tf vue svelte astro dart lua zig sol proto css scss mdx";
/// What a glob is tried against when the folder cannot be listed.
const TYPICAL_NAMES: &str = ".env .env.local .env.production .envrc .netrc .npmrc .pypirc .pgpass .git-credentials \
    .ssh .aws id_rsa id_ed25519 server.pem server.key credentials.json secrets.yaml terraform.tfstate";

fn ending(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, ending)| ending)
}

fn is_secret_name(name: &str) -> bool {
    let name = [".bak", ".old", ".orig", ".backup", "~"]
        .iter()
        .find_map(|copy| name.strip_suffix(copy))
        .unwrap_or(name);
    let ending = ending(name);
    if listed!(CODE_ENDINGS, ending) && name != "wp-config.php" {
        return false;
    }
    let words = || name.split(['.', '-', '_']);
    let is_data = ending.is_empty() || listed!(DATA_ENDINGS, ending);
    let is_secret = listed!(NAMES, name)
        || listed!(ENDINGS, ending)
        || (is_data && words().any(|word| listed!(STEMS, word)))
        || (is_data
            && (name.contains("api_key") || name.contains("api-key") || name.contains("private_key")))
        || (name.contains(['.', '_']) && pieces(NAME_PATTERNS, b' ').any(|pattern| matches(pattern, name)));
    let is_public = || {
        listed!("pem key", ending)
            && words().rev().nth(1).is_some_and(|word| listed!(PUBLIC_WORDS, word))
            && (ending == "pem" || name.contains("pub"))
            && !name.contains("priv")
    };
    // In `example.com.key` and `pub-sub-credentials.json`, the word is part of something's name.
    let is_template = || {
        words().rev().take(2).any(|word| listed!(TEMPLATE_WORDS, word))
            || (!listed!("pem key p12 pfx", ending)
                && words().any(|word| listed!("example sample template", word)))
    };
    let is_about_secrets =
        || is_data && TOPICS.split(' ').any(|topic| name.replace('_', "-").contains(topic));
    is_secret && !is_template() && !is_public() && !is_about_secrets()
}

/// Whether a file at this path may hold credentials. `path` may be a folder, or have wildcards in it.
pub fn secrecy(path: &str) -> Truth {
    let path = fold(path);
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let in_secret_folder = pieces(folders, b'/').any(|folder| match folder {
        // Source trees have packages of this name.
        "secrets" => !listed!(CODE_ENDINGS, ending(name)),
        _ => listed!(FOLDERS, folder),
    });
    let is_public = name.ends_with(".pub") || name == "known_hosts" || name == ".gitkeep";
    let is_wording = || {
        listed!("json yml yaml xml", ending(name))
            && pieces(folders, b'/').any(|it| listed!(WORDING_FOLDERS, it))
    };
    let is_environment = path.starts_with("/proc/") && name == "environ";
    if (in_secret_folder && !is_public)
        || listed!(FOLDERS, name)
        || is_environment
        || (is_secret_name(name) && !is_wording())
    {
        return Truth::Yes;
    }
    if path.contains("/.") || path.contains("/etc/") || path.contains("/google/") {
        let closed = [&path, "/"].concat();
        if pieces(PLACES, b' ').any(|place| closed.contains(place)) {
            return Truth::Yes;
        }
    }
    if !has_marker(&path) {
        return Truth::No;
    }
    let in_aimed_folder =
        pieces(folders, b'/').any(|folder| has_marker(folder) && glob_secrecy(folder) == Truth::Maybe);
    Truth::Maybe.when(in_aimed_folder).max(if has_marker(name) { glob_secrecy(name) } else { Truth::No })
}

/// Doubt for a glob that aims at a secret (`.en?`), and less for one that merely fits it (`*`).
fn glob_secrecy(segment: &str) -> Truth {
    // `[slug]` is one letter, or itself.
    if segment
        .strip_prefix(GLOB_SET)
        .is_some_and(|set| !has_marker(set) && set.find(']').map(|at| at + 1) == Some(set.len()))
    {
        return Truth::No;
    }
    let (start, end) = fixed_ends(segment, is_marker);
    let is_aimed = start.starts_with('.') || start.len() > 2 || (end.len() > 2 && !end.starts_with('.'));
    let spelled: String = segment.chars().filter(|c| !is_marker(*c) && *c != ']').collect();
    let has_aimed_middle = start.is_empty() && end.is_empty() && spelled.len() > 2;
    if TYPICAL_NAMES.split(' ').any(|name| could_be(segment, name)) {
        return if is_aimed || has_aimed_middle { Truth::Maybe } else { Truth::Faint };
    }
    let is_code = listed!(CODE_ENDINGS, ending(end));
    let fits = NAMES.split(' ').any(|name| could_be(segment, name))
        || ENDINGS.split(' ').any(|ending| overlap(segment, &format!("*.{ending}")));
    Truth::Faint.when(fits && !is_code)
}

/// Whether a word of a command, which may be no path at all, names a file of credentials.
pub fn looks_secret(word: &str) -> bool {
    word.contains(['.', '/', '_']) && secrecy(word) >= Truth::Maybe
}

/// Whether the name of a variable or setting, or a text to search for, speaks of credentials.
pub fn is_secret_word(text: &str) -> bool {
    const ANYWHERE: &str =
        "secret password passwd passphrase credential apikey api_key api-key private_key access_key";
    const WHOLE_WORDS: &str = "token key pass pat dsn";
    let text = fold(text);
    pieces(ANYWHERE, b' ').any(|word| text.contains(word))
        || text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| listed!(WHOLE_WORDS, word))
        || matches!(&*text, "database_url" | "redis_url" | "mongodb_uri")
}

pub fn is_secret_variable(name: &str) -> bool {
    let last = name.rsplit('_').next().unwrap_or(name);
    let tells_where =
        listed!("PATH FILE DIR ID NAME COUNT LIMIT SOCK TTL RATE TYPE LENGTH SIZE ENDPOINT", last);
    let (start, _) = name.split_once('_').unwrap_or_default();
    let is_login = listed!("PWD AUTH", last) && !start.is_empty()
        || (listed!("URL URI", last) && listed!("DB PG POSTGRES MYSQL MONGO MONGODB AMQP", start));
    is_login || (name.contains(char::is_uppercase) && is_secret_word(name) && !tells_where)
}

/// Whether a search for this text is after credentials. `key` and `token` are everyday words in code.
pub fn seeks_secrets(pattern: &str) -> bool {
    let takes_every_line = matches!(pattern, "" | "." | ".*" | "^" | "=");
    takes_every_line
        || (is_secret_word(pattern) && (pattern.len() > 5 || !pattern.contains(char::is_lowercase)))
}
