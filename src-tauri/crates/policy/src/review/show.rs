//! Every rule in force, presets and guard included, as a policy would write it.

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use crate::Policy;
use crate::document::Rule;
use crate::rules::BUILT_IN;

#[derive(Debug, Clone, Serialize, TS)]
#[ts(export)]
pub struct RuleSummary {
    pub rule: Value,
    /// For a preset's or the guard's rule: what it matches, as the end of "This ...".
    pub meaning: Option<String>,
}

/// What the class `secret` goes by: a heading, and the names under it.
pub fn secret_files() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
    let tables = crate::paths::SECRET_FILES.into_iter();
    tables.map(|(heading, names)| (heading, names.split(' ').map(|name| name.trim_matches('/')).collect()))
}

impl Policy {
    pub fn rules_in_force(&self) -> Vec<RuleSummary> {
        let summary = |(rule, json): (&Rule, Value)| RuleSummary {
            rule: json,
            meaning: rule.built_in_class().map(|it| it.meaning().to_owned()),
        };
        self.rules_as_written().into_iter().map(summary).collect()
    }

    pub(crate) fn rules_as_written(&self) -> Vec<(&Rule, Value)> {
        let file = self.to_json();
        let list = |key: &str| file[key].as_array().cloned().unwrap_or_default();
        let mut written = list("rules");
        for (include, entry) in self.includes().iter().zip(list("include")) {
            written.extend(include.built_ins().map(|built_in| {
                let mut rule = built_in.to_json();
                let as_list = |it: &Value| it.as_array().cloned().unwrap_or_else(|| vec![it.clone()]);
                if entry.get("except").is_some() {
                    rule["except"] = [rule.get("except"), entry.get("except")]
                        .into_iter()
                        .flatten()
                        .flat_map(as_list)
                        .collect();
                }
                entry.get("scope").into_iter().for_each(|scope| rule["scope"] = scope.clone());
                rule
            }));
        }
        written.extend(BUILT_IN.iter().filter(|rule| rule.group() == "guard").map(|rule| rule.to_json()));
        self.rules().all().iter().zip(written).collect()
    }
}
