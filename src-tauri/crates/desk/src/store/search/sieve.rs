//! A Bloom filter over some calls' inputs and sessions. It says for certain when none of them matches.

use super::text::{folded, searchable};
use crate::LogFilter;

const LONGEST_GRAM: usize = 4;
const MOST_BYTES: usize = 32 * 1024;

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

/// Several, since one alone would let an eighth of all sieves through by chance.
fn session_keys(id: &str) -> [u64; 3] {
    let key = id.bytes().fold(1, |key, byte| mix(key ^ u64::from(byte)));
    [key, mix(key ^ 1), mix(key ^ 2)]
}

fn places(key: u64, bytes: usize) -> [(usize, u8); 2] {
    [key >> 44, key >> 24].map(|bit| (((bit >> 3) as usize) & (bytes - 1), 1 << (bit & 7)))
}

pub struct Sieve(Vec<u8>);

impl Sieve {
    pub fn new() -> Self {
        Self(vec![0; MOST_BYTES])
    }

    fn set(&mut self, key: u64) {
        for (byte, bit) in places(key, MOST_BYTES) {
            self.0[byte] |= bit;
        }
    }

    pub fn add_input(&mut self, json: &str) {
        each_gram(&searchable(json), |key| self.set(key));
    }

    pub fn add_session(&mut self, id: &str) {
        session_keys(id).into_iter().for_each(|key| self.set(key));
    }

    /// Halves it for as long as no more than this many of a hundred bits are then set. Nothing can be added after.
    pub fn shrink(&mut self, fullness: usize) {
        while self.0.len() > 1 {
            let (low, high) = self.0.split_at(self.0.len() / 2);
            let halved: Vec<u8> = low.iter().zip(high).map(|(low, high)| low | high).collect();
            let set: usize = halved.iter().map(|byte| byte.count_ones() as usize).sum();
            if set * 100 > halved.len() * 8 * fullness {
                break;
            }
            self.0 = halved;
        }
    }

    pub fn bits(&self) -> &[u8] {
        &self.0
    }
}

/// The keys that a sieve with a match has.
pub fn keys(filter: &LogFilter) -> Vec<u64> {
    let mut keys: Vec<u64> = filter.session_id.iter().flat_map(|id| session_keys(id)).collect();
    each_gram(&folded(filter.text.clone().unwrap_or_default()), |key| keys.push(key));
    keys
}

pub fn may_hold(bits: &[u8], keys: &[u64]) -> bool {
    let is_set = |(byte, bit): (usize, u8)| bits[byte] & bit != 0;
    !bits.len().is_power_of_two() || keys.iter().all(|key| places(*key, bits.len()).into_iter().all(is_set))
}
