//! Whether one rule matches everything that another does. In doubt, the answer is no.

use std::cmp::Ordering;

use crate::conditions::{Check, Fields, Test, are_equal, compare};
use crate::document::Rule;
use crate::paths::PathPattern;
use crate::tool::server_of;
use crate::wildcard::matches;
use crate::{Effect, Source};

fn all_in<T>(wider: &[T], narrower: &[T], includes: impl Fn(&T, &T) -> bool) -> bool {
    narrower.iter().all(|item| wider.iter().any(|other| includes(other, item)))
}

fn paths_cover(wider: &[PathPattern], narrower: &[PathPattern]) -> bool {
    let includes = |wider: &PathPattern, narrower: &PathPattern| {
        let folder =
            wider.source.strip_suffix("**").filter(|folder| folder.len() > 2 && folder.ends_with('/'));
        narrower.negated
            || wider.source == narrower.source
            || folder.is_some_and(|it| narrower.source.starts_with(it))
    };
    match wider.iter().any(|pattern| pattern.negated) {
        true => wider.iter().map(|it| &it.source).eq(narrower.iter().map(|it| &it.source)),
        false => all_in(wider, narrower, includes),
    }
}

fn check_covers(wider: &Check, narrower: &Check) -> bool {
    (wider.field == narrower.field || (wider.is_on_path() && narrower.is_on_path()))
        && match (&wider.test, &narrower.test) {
            (Test::OneOf(wider), Test::OneOf(narrower)) => all_in(wider, narrower, are_equal),
            (Test::Pattern(wider), Test::Pattern(narrower)) => wider.source == narrower.source,
            (Test::Minimum(wider), Test::Minimum(narrower)) => {
                compare(wider, narrower) != Some(Ordering::Greater)
            }
            (Test::Maximum(wider), Test::Maximum(narrower)) => {
                compare(wider, narrower) != Some(Ordering::Less)
            }
            (Test::Runs(wider), Test::Runs(narrower)) => {
                all_in(wider, narrower, |wider, it| wider.includes(it))
            }
            (Test::Path(wider), Test::Path(narrower)) => paths_cover(wider, narrower),
            (Test::Domain(wider), Test::Domain(narrower)) => {
                all_in(wider, narrower, |wider, it| wider.includes(it))
            }
            (Test::Is(wider), Test::Is(narrower)) => all_in(wider, narrower, PartialEq::eq),
            _ => false,
        }
}

fn fields_cover(wider: &Fields, narrower: &Fields) -> bool {
    wider.0.iter().all(|check| narrower.0.iter().any(|other| check_covers(check, other)))
}

impl Rule {
    pub fn covers(&self, other: &Self) -> bool {
        let names = |wider: &str, name: &str| matches(wider, name) || server_of(name) == Some(wider);
        fields_cover(&self.input, &other.input)
            && all_in(&self.tool, &other.tool, |wider, narrower| names(&wider.0, &narrower.0))
            // A rule about a path also reaches the shell, which a rule about the bare tool does not.
            && (self.focus.reads || !other.focus.reads)
            && (self.focus.changes || !other.focus.changes)
            && all_in(&other.except, &self.except, fields_cover)
            && self.scope_covers(other)
    }

    fn scope_covers(&self, other: &Self) -> bool {
        fn within<T: PartialEq>(wider: &[T], narrower: &[T]) -> bool {
            wider.is_empty() || (!narrower.is_empty() && all_in(wider, narrower, PartialEq::eq))
        }
        let (own, theirs) = (self.scope.clone().unwrap_or_default(), other.scope.clone().unwrap_or_default());
        let is_hosted = |rule: &Self, sources: &[Source]| {
            sources.contains(&Source::Managed) || (sources.is_empty() && rule.effect != Effect::Allow)
        };
        within(&own.source, &theirs.source)
            && within(&own.project, &theirs.project)
            && within(&own.agent, &theirs.agent)
            && (is_hosted(self, &own.source) || !is_hosted(other, &theirs.source))
    }

    /// What two rules must share for one to cover the other, unless the wider one has none.
    pub fn topic(&self) -> Option<String> {
        match self.checks().next().map(|check| &check.test) {
            Some(Test::Runs(patterns)) if patterns.len() == 1 => {
                Some(patterns[0].landmarks()?.0.into_owned())
            }
            _ => None,
        }
    }
}
