//! `sayso doctor`

use std::env;
use std::process::ExitCode;

use anstyle::AnsiColor;
use anyhow::Result;
use sayso_agents::doctor::{Condition, Patient, examine};
use sayso_desk::Home;
use sayso_desk::text::visible_line;

use crate::output::{BOLD, DIM, Output};

pub fn run(home: &Home, out: &mut Output) -> Result<ExitCode> {
    let mut findings =
        examine(&Patient { home, sayso: &env::current_exe()?, folder: env::current_dir().ok().as_deref() });
    findings.extend(sayso_team::checkup::check(home));
    for finding in &findings {
        if out.json {
            out.item(finding)?;
            continue;
        }
        let condition = match finding.condition {
            Condition::Good => out.paint(AnsiColor::Green.on_default(), "ok"),
            Condition::Note => out.paint(DIM, "note"),
            Condition::Warning => out.paint(AnsiColor::Yellow.on_default(), "warning"),
            Condition::Fault => out.paint(AnsiColor::Red.on_default(), "fault"),
        };
        let subject = out.paint(BOLD, visible_line(&finding.subject));
        out.line(format_args!("{condition:<7}  {subject}: {}", visible_line(&finding.summary)))?;
        if let Some(remedy) = &finding.remedy {
            out.line(format_args!("{:<7}  {}", "", visible_line(remedy)))?;
        }
    }
    let faulty = findings.iter().any(|finding| finding.condition == Condition::Fault);
    Ok(if faulty { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
