//! Lists of words, kept as plain text so that they need no work at start-up.

/// Whether the word is in a constant space-separated list. Most misses cost one bit test.
macro_rules! listed {
    ($list:expr, $word:expr $(,)?) => {
        const { &$crate::words::Words::new($list) }.contains($word)
    };
}
pub(crate) use listed;

const SIEVE_BITS: usize = 512;

pub struct Words {
    list: &'static str,
    sieve: [u64; SIEVE_BITS / 64],
}

const fn sieve_bit(word: &[u8], start: usize, end: usize) -> usize {
    let (first, middle, last) =
        (word[start] as usize, word[(start + end) / 2] as usize, word[end - 1] as usize);
    (first * 131 + middle * 31 + last * 7 + (end - start) * 61) % SIEVE_BITS
}

impl Words {
    pub const fn new(list: &'static str) -> Self {
        let (bytes, mut sieve) = (list.as_bytes(), [0; SIEVE_BITS / 64]);
        let (mut start, mut end) = (0, 0);
        while end <= bytes.len() {
            if end == bytes.len() || bytes[end] == b' ' {
                let bit = sieve_bit(bytes, start, end);
                sieve[bit / 64] |= 1 << (bit % 64);
                start = end + 1;
            }
            end += 1;
        }
        Self { list, sieve }
    }

    pub fn contains(&self, word: &str) -> bool {
        let bit = if word.is_empty() { return false } else { sieve_bit(word.as_bytes(), 0, word.len()) };
        self.sieve[bit / 64] >> (bit % 64) & 1 == 1 && is_in(self.list, word)
    }
}

/// The same for a list that is no constant.
pub fn is_in(list: &str, word: &str) -> bool {
    starts(list, word).any(|after| after.is_empty() || after.starts_with(' ')) && !word.contains(' ')
}

/// What follows each entry's start that reads `text`.
pub fn starts<'l>(list: &'l str, text: &str) -> impl Iterator<Item = &'l str> {
    // The last letter is rarer than the first, which is often a dot or a dash.
    let ends = text.bytes().last().into_iter().flat_map(|last| memchr::memchr_iter(last, list.as_bytes()));
    ends.filter_map(move |end| {
        let before = list.as_bytes()[..=end].strip_suffix(text.as_bytes())?;
        before.last().is_none_or(|byte| *byte == b' ').then(|| &list[end + 1..])
    })
}

/// Splits at an ASCII character. On words and names this takes a fraction of the time of `str::split`.
pub fn pieces(text: &str, separator: u8) -> impl Iterator<Item = &str> + Clone {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let end = text.bytes().position(|byte| byte == separator);
        rest = end.map(|end| &text[end + 1..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}
