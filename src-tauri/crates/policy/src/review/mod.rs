//! Tools for whoever writes a policy.

mod cover;
mod diff;
mod examples;
mod lint;
mod show;

pub use diff::{Direction, PolicyChange, diff};
pub use examples::ExampleResult;
pub use lint::{LintCode, LintFinding, lint, lint_settings};
pub use show::{RuleSummary, secret_files};
