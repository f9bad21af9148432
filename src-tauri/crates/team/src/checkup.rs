//! What `sayso doctor` says of a joined machine.

use sayso_agents::doctor::{Condition, Finding};
use sayso_desk::team::Link;
use sayso_desk::{Desk, Home};

use crate::{Result, review, upload};

const SUBJECT: &str = "Team";

/// Nothing if the machine has not joined.
pub fn check(home: &Home) -> Option<Finding> {
    let link = Link::load(home).ok()??;
    let reach = || -> Result<()> {
        let desk = Desk::open(home)?;
        review::refresh(&desk)?;
        upload::send_log(&desk, &link, None).map(drop)
    };
    let (url, standing) = (&link.address.url, &link.standing);
    Some(match reach() {
        Ok(()) => {
            let summary = format!("{url} knows this machine as {} ({}), and has its log.", standing.member, standing.role);
            Finding::new(SUBJECT, Condition::Good, summary)
        }
        Err(error) => Finding::new(SUBJECT, Condition::Fault, error.to_string()).with_remedy(match error.is_bad_token() {
            true => "Held calls are denied. Run `sayso team leave`, and ask an admin for a new invite.",
            false => "Rules still decide, and held calls wait. Check the network, and that `sayso serve` runs there.",
        }),
    })
}
