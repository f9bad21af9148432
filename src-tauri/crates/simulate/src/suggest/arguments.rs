//! The arguments that a suggested rule lets a command have.
//!
//! A list of flags names only what is harmless with any value that the entry lets it have:
//!
//! | Entry | The flag |
//! |---|---|
//! | `-v` | is a switch. It may be set to a number or a word such as `false` |
//! | `-k=` | takes a name or a quoted text |
//! | `-Dtest==` | the same, but only after `=` |
//! | `--tb=short,long` | takes one of these |

const SETTINGS: [&str; 5] = ["true", "false", "always", "never", "auto"];
/// One word to the shell, with or without its quotes, and never a flag.
const VALUE: &str = r#"([\w.][\w./:,~+#-]*|'[\w.^(\[{"](?u:[^'])*'|"[\w.^(\[{](?u:[^"$`\\]|\\.)*\$?")"#;
const LEAVES_PROJECT: &str = r"[ /=,'\x22]\.(\.|git)(/| |$)|[:,=]/";

/// What may stand beside the flags.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operands {
    None,
    Names,
    Paths,
    /// For a runner that would run any file that it is given.
    Tests,
    /// For one that picks the tests out of a folder by itself.
    TestsOrFolders,
    /// Python imports each part of a dotted name, and calls the last.
    TestModules,
    /// MSBuild would run any file's targets.
    Solutions,
    /// A dot before a slash, a second slash or a colon would name another host.
    OnForge,
    ForgeEndpoint,
}

impl Operands {
    fn pattern(self) -> Option<String> {
        const TESTS: &str = r"([\w.][\w.-]*/)*((__)?(tests?|specs?|e2e)(__)?(/[\w./-]*)?|test_\w+\.py|\w[\w.-]*[._](test|spec)\.\w+|\.\.\.)(:[\w:\[\]-]+)?";
        const ENDPOINT: &str = r"/?repos/[\w{}.-]+/[\w{}.-]+(/(pulls|issues|commits|compare|contents|branches|tags|releases|check-runs|actions/runs|actions/jobs)[\w./?=&%-]*)?";
        Some(match self {
            Self::None => return None,
            Self::Names => r"\w[\w.-]*".to_owned(),
            Self::TestModules => {
                r"tests?(\.test\w*(\.\w*Test\w*(\.test\w*)?)?|(/\w+)*/test_\w+\.py)?".to_owned()
            }
            Self::Solutions => r"\w[\w./-]*\.(slnx?|csproj|fsproj|vbproj)".to_owned(),
            Self::Paths => r"[\w.^][\w./:=,|^*+-]*\$?".to_owned(),
            Self::Tests => TESTS.to_owned(),
            Self::TestsOrFolders => format!(r"{TESTS}|\w[\w/-]*|\."),
            Self::OnForge => r"\w[\w.-]*|(-R |--repo[= ])?\w[\w-]*/[\w.-]+".to_owned(),
            Self::ForgeEndpoint => format!(r#"{ENDPOINT}|"{ENDPOINT}""#),
        })
    }

    /// What the pattern lets through and must not.
    pub fn exception(self) -> String {
        match self {
            Self::OnForge | Self::ForgeEndpoint => r"\benv\b|\$ENV|\.\./|%2[eE]".to_owned(),
            // A semicolon would set another of MSBuild's properties.
            Self::Solutions => format!("{LEAVES_PROJECT}|;"),
            _ => LEAVES_PROJECT.to_owned(),
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::None => "no operands",
            Self::Names => "names",
            Self::Paths => "names and paths in the project",
            Self::Solutions => "the project's solutions and projects",
            Self::Tests | Self::TestsOrFolders | Self::TestModules => "the project's tests",
            Self::OnForge => "what is on your own forge",
            Self::ForgeEndpoint => "a repository's code, issues, pull requests and runs on your own forge",
        }
    }
}

/// What a switch may be set to.
fn is_setting(text: &str) -> bool {
    SETTINGS.contains(&text) || text.parse::<u32>().is_ok()
}

/// The flags among `arguments`, as a rule will name them. `None` if one is in none of the lists.
pub fn flags_in(arguments: &[&str], lists: &[&str]) -> Option<Vec<String>> {
    let entries = || lists.iter().flat_map(|list| list.split(' '));
    let entry = |name: &str| {
        entries().find_map(|it| it.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with('=')))
    };
    let flag = |(at, word): (usize, &&str)| {
        let (name, attached) = word.split_once('=').map_or((*word, None), |(name, it)| (name, Some(it)));
        match entry(name).map(|rest| rest.strip_prefix('=')) {
            Some(None) => attached.is_none_or(is_setting).then(|| (*word).to_owned()),
            Some(Some(rest @ ("" | "="))) => Some(format!("{name}={rest}")),
            Some(Some(choices)) => {
                let value = attached.or(arguments.get(at + 1).copied())?;
                choices.split(',').any(|it| it == value).then(|| format!("{name}={value}"))
            }
            // Such as `-xvs` and `-j8`.
            None => {
                let letters = word[1..].trim_end_matches(|c: char| c.is_ascii_digit());
                let is_counted = |at: usize| at + 1 == letters.len() && letters.len() + 1 < word.len();
                let is_listed = |(at, letter)| {
                    entry(&format!("-{letter}"))
                        .is_some_and(|rest| rest.is_empty() || (rest == "=" && is_counted(at)))
                };
                (!letters.is_empty() && letters.char_indices().all(is_listed)).then(|| (*word).to_owned())
            }
        }
    };
    arguments.iter().enumerate().filter(|(_, word)| word.starts_with('-')).map(flag).collect()
}

/// Matches these commands, in which a final ` *` stands only for such operands and these flags.
pub fn pattern(commands: &[&str], flags: &[&str], operands: Operands) -> String {
    let spelled = |text: &&str| text.trim_end_matches(" *").replace('.', r"\.");
    let (valued, fixed): (Vec<&str>, Vec<&str>) = flags.iter().partition(|flag| flag.ends_with('='));
    // Where a switch has a setting, a word of its own would be an operand.
    let is_switch = |flag: &str| flag.split_once('=').is_none_or(|(_, it)| is_setting(it));
    let fixed = fixed
        .iter()
        .map(|flag| if is_switch(flag) { spelled(flag) } else { spelled(flag).replace('=', "[= ]") });
    let before_value = |flag: &&str| {
        flag.strip_suffix("==").map_or_else(|| flag.replace('=', "[= ]"), |name| format!("{name}="))
    };
    let valued = (!valued.is_empty())
        .then(|| format!("({}){VALUE}", valued.iter().map(before_value).collect::<Vec<_>>().join("|")));
    let word = fixed.chain(valued).chain(operands.pattern()).collect::<Vec<_>>().join("|");
    let (open, exact): (Vec<&str>, Vec<&str>) = commands.iter().partition(|it| it.ends_with(" *"));
    let open = format!("({})( ({word}))*", open.iter().map(spelled).collect::<Vec<_>>().join("|"));
    let all = exact.iter().map(spelled).chain([open]).collect::<Vec<_>>().join("|");
    // Without Unicode classes the hook compiles it faster.
    format!(r"(?-u)^(\w+=\w* )*({all})( 2>&1| 2>/dev/null)?$")
}
