//! Seeded random shell commands. `SAYSO_FUZZ_ROUNDS` multiplies the rounds, and `SAYSO_FUZZ_SEED` moves the seed.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().expect("a number"))
}

pub fn rounds(usual: u64) -> u64 {
    usual * setting("SAYSO_FUZZ_ROUNDS", 1)
}

pub struct Dice(TestRng);

const STATEMENTS: &[&str] = &[
    "§; §",
    "§ && §",
    "§ || §",
    "§ | §",
    "§\n§",
    "§ & §",
    "§ |& §",
    "! §",
    "( § )",
    "(§)",
    "{ §; }",
    "time §",
    "§ # §",
    "§ \\\n§",
    "if §; then §; else §; fi",
    "for v in ¤ ¤; do §; done",
    "for ((i=0; i<1; i++)); do §; done",
    "while §; do §; break; done",
    "case ¤ in ¤) §;; *) §;; esac",
    "f() { §; }; f",
    "v=¤; §",
    "v=¤ §",
    "v=bad; §",
    "v=good; §",
    "a=(¤ ¤); §",
    "[[ ¤ == ¤ ]]",
    "[[ ¤ =~ ¤ ]]",
    "[[ ¤ -eq ¤ ]]",
    "(( ¤ ))",
    "good <<E\n¤\nE\n§",
    "good <<'E'\n§\nE\n§",
    "good <<-E\n\t¤\n\tE\n§",
    "good <<< ¤",
    "good <<E; §\n§\nE",
    "sh -c «§»",
    "bash -c “§”",
    "eval «§»",
    "sh <<'F'\n§\nF\n§",
    "echo «§» | sh",
    "trap «§» EXIT",
    "env §",
    "timeout 9 §",
    "nice -n 1 §",
    "command §",
    "exec §",
    "echo ¤ | xargs §",
    "find . -maxdepth 0 -exec § \\;",
    "good > ¤",
    "§ 2>&1",
    "read v <<< ¤; §",
    "printf -v v %s ¤; §",
    "export v=¤; §",
    "declare v=¤; §",
    "test ¤ ¤",
    "set -- ¤; §",
    "¤ ¤",
];
const COMMANDS: &[&str] = &[
    "good",
    "good ¤",
    "good ¤ ¤",
    "echo ¤",
    "true",
    "false",
    "good",
    "good ¤",
    "bad",
    "$v",
    "\"$v\" ¤",
    "b\\ad",
    "'b'ad",
    "$'\\x62ad'",
    "{bad,a}",
    "ba\\\nd",
];
const WORDS: &[&str] = &[
    "a",
    "a",
    "bad",
    "1",
    "v",
    "$v",
    "\"$v\"",
    "¤¤",
    "$(§)",
    "\"$(§)\"",
    "`§`",
    "«§»",
    "“§”",
    "'¤'",
    "\"¤\"",
    "<(§)",
    "${u:-¤}",
    "\"${u:-¤}\"",
    "${v/a/¤}",
    "${a[¤]}",
    "${v:¤}",
    "$((¤))",
    "$[¤]",
    "{a,¤}",
    "\\¤",
    "a#¤",
    "$'¤'",
    "'a[$(bad)]'",
    "${!v}",
    "\\;",
    "';'",
];
const SCRAPS: &[&str] = &[
    "'", "\"", "`", "\\", "\\\n", "\n", " ", "#", " #", "$", "$(", "(", ")", "((", "))", "{", "}", "${", "[",
    "]", "[[ ", " ]]", ";", ";;", "&", "|", "<", "<<", "<<E", "\nE\n", "=", "!", "*", "é", " bad ", "$(bad)",
    " esac ", " in ", " do ", "\t", "\r", "-", "~", ",",
];

impl Dice {
    pub fn new() -> Self {
        let seed = setting("SAYSO_FUZZ_SEED", 1).to_le_bytes().repeat(4);
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &seed))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Runs `good`, `bad`, builtins and a few wrappers, and writes only to relative names.
    pub fn command(&mut self) -> String {
        let depth = 1 + self.below(3);
        self.fill("§", depth)
    }

    /// `§` is a statement and `¤` a word. Guillemets are single quotes and curly quotes double ones, escaped inside.
    fn fill(&mut self, form: &str, depth: usize) -> String {
        let mut texts = vec![String::new()];
        for c in form.chars() {
            let piece = match c {
                '§' | '¤' => {
                    let choices = match (c, depth) {
                        ('§', 0) => COMMANDS,
                        ('§', _) => self.pick(&[STATEMENTS, STATEMENTS, COMMANDS]),
                        (_, 0) => &WORDS[..7],
                        _ => WORDS,
                    };
                    let choice = self.pick(choices);
                    self.fill(choice, depth.saturating_sub(1))
                }
                '«' | '“' => {
                    texts.push(String::new());
                    continue;
                }
                '»' => format!("'{}'", texts.pop().unwrap_or_default().replace('\'', "'\\''")),
                '”' => format!(
                    "\"{}\"",
                    texts.pop().unwrap_or_default().replace('\\', "\\\\").replace('"', "\\\"")
                ),
                _ => c.to_string(),
            };
            texts.last_mut().into_iter().for_each(|text| text.push_str(&piece));
        }
        texts.concat()
    }

    /// The text with a scrap of syntax put in, or a piece taken out.
    pub fn mutate(&mut self, text: &str) -> String {
        let start = text.floor_char_boundary(self.below(text.len() + 1));
        let end = text.ceil_char_boundary((start + self.pick(&[0, 0, 1, 3])).min(text.len()));
        let scrap = if end > start && self.below(2) == 0 { "" } else { self.pick(SCRAPS) };
        format!("{}{scrap}{}", &text[..start], &text[end..])
    }
}
