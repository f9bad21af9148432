//! Chooses rules together: a chain of commands is saved only once all its rules are there.

use std::collections::{BTreeMap, BTreeSet};

/// A rule that saves a single prompt is not worth reading.
pub const FEWEST_PROMPTS: u64 = 2;

/// `wanted` counts the prompts that each set of rules would save. Takes the set that saves most per rule, again and again.
pub fn choose<R: Ord + Copy>(mut wanted: BTreeMap<BTreeSet<R>, u64>, most: usize) -> Vec<R> {
    let mut chosen = Vec::new();
    loop {
        let fitting = wanted.keys().filter(|rules| chosen.len() + rules.len() <= most);
        let weighed = fitting.map(|rules| {
            let saved: u64 =
                wanted.iter().filter(|(other, _)| other.is_subset(rules)).map(|(_, prompts)| prompts).sum();
            (rules, saved)
        });
        let best = weighed.filter(|(_, saved)| *saved >= FEWEST_PROMPTS).max_by(|left, right| {
            (left.1 * right.0.len() as u64).cmp(&(right.1 * left.0.len() as u64)).then(right.0.cmp(left.0))
        });
        let Some(best) = best.map(|(rules, _)| rules.clone()) else { return chosen };
        for (rules, prompts) in std::mem::take(&mut wanted) {
            if !rules.is_subset(&best) {
                *wanted.entry(&rules - &best).or_default() += prompts;
            }
        }
        chosen.extend(best);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_that_save_only_together_are_taken_together_or_not_at_all() {
        let wanted = [("ab", 20), ("c", 6), ("d", 5), ("ace", 3), ("f", 1)];
        let chosen = |most| -> String {
            choose(wanted.map(|(rules, prompts)| (rules.chars().collect(), prompts)).into(), most)
                .into_iter()
                .collect()
        };
        assert_eq!([0, 1, 2, 3, 9].map(chosen), ["", "c", "ab", "abc", "abcde"]);
    }
}
