//! The policy document and the engine that judges a call. No I/O.
//!
//! A call is analysed into steps (`analysis`, `shell`, `programs`, `paths`), each step meets the rules that could
//! match it (`rules`), and their answers become one verdict (`decide`, `explain`).

mod amend;
mod analysis;
mod arg;
mod call;
mod candidates;
mod class;
mod conditions;
mod decide;
mod document;
mod domain;
mod explain;
mod file_calls;
mod format;
mod forms;
mod input;
mod input_schema;
mod load_error;
mod paths;
mod policy;
mod programs;
mod restriction;
mod review;
mod rules;
mod runs;
mod runs_wide;
mod settings;
mod shell;
mod step;
mod tool;
mod tool_fields;
mod truth;
mod verdict;
mod wildcard;
mod words;

pub use analysis::Analysis;
pub use call::{Call, Disk, Entry, Source, Surroundings};
pub use candidates::{Candidate, Clause, Pattern, PatternKind, candidates, clauses, command_patterns};
pub use class::Class;
pub use decide::Ruling;
pub use format::{format_policy, one_line};
pub use input::{Input, InputError, MAX_CALL_BYTES, MAX_INPUT_DEPTH, Unambiguous};
pub use load_error::LoadError;
pub use policy::{Grants, POLICY_SCHEMA, Policy, STARTER_POLICY};
pub use programs::runs_anything;
pub use restriction::Restriction;
pub use review::{
    Direction, ExampleResult, LintCode, LintFinding, PolicyChange, RuleSummary, diff, lint, lint_settings,
    secret_files,
};
pub use settings::{Export, ExportNote, Import, ImportNote, Permissions, SettingsFile, import};
pub use shell::{MAX_COMMAND_BYTES, MAX_COMMAND_DEPTH, Span};
pub use tool::Tool;
pub use verdict::{Effect, Part, PartKind, Reviewers, Verdict};
