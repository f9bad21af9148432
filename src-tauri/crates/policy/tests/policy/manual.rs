//! Runs the examples in docs/policy.md.

use sayso_policy::Policy;
use serde_json::Value;

use crate::support::{bash, judge, rules};

const MANUAL: &str = include_str!("../../../../../docs/policy.md");

/// A `json` block is a policy or a rule. A `text` block lists commands with their effects under the last one.
#[test]
fn the_examples_in_the_reference_hold() {
    let (mut policy, mut checked) = (Policy::starter(), 0);
    for (language, block) in MANUAL.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
    {
        if language.trim() == "json" {
            let json: Value = serde_json::from_str(block).expect(block);
            policy = if json.is_array() { rules(json) } else { Policy::parse(block).expect(block) };
            let results = policy.test_examples();
            assert!(results.iter().all(|result| result.failure.is_none()), "{results:?}");
            checked += results.len();
        }
        for (effect, command) in
            block.lines().filter(|_| language.trim() == "text").filter_map(|line| line.split_once(' '))
        {
            assert_eq!(judge(&policy, &bash(command.trim())).effect.as_str(), effect, "{command}");
            checked += 1;
        }
    }
    assert!(checked > 30, "only {checked} examples were found");
}
