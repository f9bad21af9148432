//! What a shared desk's members may ask of it.

use crate::operations::OPERATIONS;
use crate::{Access, Caller};

/// An operation that is not named here is for the desk's own window alone, whatever its access.
/// Name none that reads or changes the machine's files, hooks or keys, or that changes the policy unlogged.
const FROM_AFAR: &[&str] = &[
    "status",
    "queue",
    "search",
    "timeline",
    "call",
    "rule",
    "hosted_sequel",
    "documents",
    "history",
    "history_index",
    "history_overview",
    "verify_history",
    "decide",
    "extend",
    "team_viewing",
    "team_members",
    "team_history",
    "team_sign_in",
    "team_policy",
    "team_try_policy",
    "team_push_policy",
    "team_invite",
    "team_revoke",
];

impl Caller {
    pub fn may(&self, operation: &str) -> bool {
        let has_access = OPERATIONS.iter().any(|(name, needs)| *name == operation && *needs <= self.access);
        has_access && (self.access == Access::Machine || FROM_AFAR.contains(&operation))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operation_that_is_open_from_afar_exists_and_needs_no_machine() {
        for open in FROM_AFAR {
            assert!(
                OPERATIONS.iter().any(|(name, needs)| name == open && *needs < Access::Machine),
                "{open}"
            );
        }
    }
}
