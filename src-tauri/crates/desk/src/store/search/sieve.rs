//! A Bloom filter over a block of calls. It says for certain when a block holds no match.

use crate::LogFilter;
use crate::store::facts::Facts;

const LONGEST_GRAM: usize = 4;
const MOST_BYTES: usize = 32 * 1024;
const FEWEST_BYTES: usize = 256;
/// A filter is halved for as long as no more than this many of a hundred bits are then set.
const FULLEST: usize = 36;

/// An input as a search sees it: without JSON's escapes, in lower case.
pub fn searchable(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        text += &rest[..at];
        rest = &rest[at..];
        let decoded = |length: usize| {
            let escape = rest.get(..length)?;
            Some((serde_json::from_str::<char>(&format!("\"{escape}\"")).ok()?, length))
        };
        let (character, length) = match rest.as_bytes().get(1) {
            Some(b'n') => ('\n', 2),
            Some(b't') => ('\t', 2),
            Some(plain @ (b'"' | b'\\' | b'/')) => (char::from(*plain), 2),
            _ => [2, 6, 12].into_iter().find_map(decoded).unwrap_or(('\\', 1)),
        };
        text.push(character);
        rest = &rest[length..];
    }
    folded(text + rest)
}

pub fn folded(mut text: String) -> String {
    if text.is_ascii() {
        text.make_ascii_lowercase();
        return text;
    }
    // Letter by letter, since a final sigma would make a word fold differently from its start.
    text.chars().flat_map(char::to_lowercase).map(|c| if c == 'ς' { 'σ' } else { c }).collect()
}

fn mix(key: u64) -> u64 {
    let mixed = key.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

/// Every run of one to four bytes.
fn each_gram(text: &str, mut take: impl FnMut(u64)) {
    let mut last = 0u64;
    for (seen, byte) in text.bytes().enumerate() {
        last = last << 8 | u64::from(byte);
        for length in 1..=LONGEST_GRAM.min(seen + 1) {
            take(mix(last & ((1 << (8 * length)) - 1)));
        }
    }
}

/// Values that must hold together have one key, so that a block with each of them in another call is passed over.
fn combination(values: &[Option<&str>]) -> u64 {
    let bytes = values.iter().flat_map(|value| value.unwrap_or_default().bytes().chain([0xff]));
    bytes.fold(1, |key, byte| mix(key ^ u64::from(byte)))
}

fn places(key: u64, bytes: usize) -> [(usize, u8); 2] {
    [key >> 44, key >> 24].map(|bit| (((bit >> 3) as usize) & (bytes - 1), 1 << (bit & 7)))
}

pub struct Sieve {
    bits: Vec<u8>,
    text_bytes: usize,
    seen: Vec<u64>,
}

impl Sieve {
    pub fn new() -> Self {
        Self { bits: vec![0; MOST_BYTES], text_bytes: 0, seen: Vec::new() }
    }

    fn set(&mut self, key: u64) {
        for (byte, bit) in places(key, MOST_BYTES) {
            self.bits[byte] |= bit;
        }
    }

    pub fn add(&mut self, call: &Facts) {
        let input = call.input.unwrap_or_default();
        self.text_bytes += input.len();
        each_gram(&searchable(input), |key| self.set(key));
        self.set(combination(&[Some(call.session_id)]));
        let values = [Some(call.tool), Some(call.effect.as_str()), call.rule_id, call.actor];
        let whole = combination(&values);
        if !self.seen.contains(&whole) {
            self.seen.push(whole);
            for chosen in 1..1 << values.len() {
                let part: [_; 4] = std::array::from_fn(|at| values[at].filter(|_| chosen >> at & 1 == 1));
                // Several keys, since one alone would let an eighth of all blocks through by chance.
                more_keys(combination(&part)).into_iter().for_each(|key| self.set(key));
            }
        }
    }

    /// As small as its content permits, and at most half the size of the inputs.
    pub fn finish(self) -> Vec<u8> {
        let mut bits = self.bits;
        while bits.len() > FEWEST_BYTES {
            let (low, high) = bits.split_at(bits.len() / 2);
            let halved: Vec<u8> = low.iter().zip(high).map(|(low, high)| low | high).collect();
            let set: usize = halved.iter().map(|byte| byte.count_ones() as usize).sum();
            if bits.len() <= self.text_bytes / 2 && set * 100 > halved.len() * 8 * FULLEST {
                break;
            }
            bits = halved;
        }
        bits
    }
}

fn more_keys(key: u64) -> [u64; 3] {
    [key, mix(key ^ 1), mix(key ^ 2)]
}

/// The keys that a block with a match has. A call's outcome can change, so it counts only in an index that is up to date.
pub fn keys(filter: &LogFilter, is_current: bool) -> Vec<u64> {
    let mut keys = Vec::new();
    each_gram(&folded(filter.text.clone().unwrap_or_default()), |key| keys.push(key));
    keys.extend(filter.session_id.as_deref().map(|id| combination(&[Some(id)])));
    let outcome =
        [filter.effect.map(|effect| effect.as_str()), filter.rule_id.as_deref(), filter.actor.as_deref()];
    let [effect, rule, actor] = outcome.map(|value| value.filter(|_| is_current));
    let values = [filter.tool.as_deref(), effect, rule, actor];
    if values.iter().any(Option::is_some) {
        keys.extend(more_keys(combination(&values)));
    }
    keys
}

pub fn may_hold(bits: &[u8], keys: &[u64]) -> bool {
    let is_set = |(byte, bit): (usize, u8)| bits[byte] & bit != 0;
    !bits.len().is_power_of_two() || keys.iter().all(|key| places(*key, bits.len()).into_iter().all(is_set))
}
