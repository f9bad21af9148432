//! A simulation for people: in a terminal, or as Markdown for a pull request.

use anyhow::Result;
use sayso_desk::text::{gist, masked, shortened, visible_line};
use sayso_simulate::{Effects, Fate, Reasoned, Replay, ReplayedCall, Summary, Total};

use crate::output::{BOLD, DIM, Output};
use crate::simulate::List;

const TOTALS_SHOWN: usize = 15;
const LONGEST_TEXT: usize = 200;

pub struct Report<'a> {
    pub out: &'a mut Output,
    pub is_markdown: bool,
}

pub fn number(count: u64) -> String {
    let digits = count.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

pub fn counted(count: u64, thing: &str) -> String {
    format!("{} {thing}{}", number(count), if count == 1 { "" } else { "s" })
}

pub fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

fn cells(effects: Effects) -> [String; 4] {
    effects.each().map(|(_, calls)| number(calls))
}

/// Text that others wrote. Markdown leaves the machine, so there secrets are hidden and nothing is markup.
fn quoted(text: &str, is_markdown: bool) -> String {
    if !is_markdown {
        return visible_line(&shortened(text, LONGEST_TEXT));
    }
    let text = visible_line(&shortened(&masked(text), LONGEST_TEXT));
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    // In a table, a backslash of its own would take the escape away from the bar after it.
    format!("{fence} {} {fence}", text.replace("\\|", "\\ |").replace('|', "\\|"))
}

fn because(verdict: &Reasoned, is_markdown: bool) -> String {
    let rule = verdict.rule_id.as_ref().filter(|id| !verdict.reason.contains(*id));
    let additions = [
        rule.map(|id| format!(" ({id})")),
        verdict.part.as_ref().map(|part| format!(" [{}]", shortened(&masked(part), 60))),
        verdict.outcome.map(|outcome| format!(" → {}", outcome.describe())),
    ];
    quoted(
        &additions.into_iter().flatten().fold(verdict.reason.clone(), |all, next| all + &next),
        is_markdown,
    )
}

impl Report<'_> {
    pub fn print(&mut self, replay: &Replay, summary: &Summary, lists: &[List], limit: usize) -> Result<()> {
        self.headline(summary)?;
        self.effects(summary)?;
        let with_share =
            |name: &str, calls| vec![name.to_owned(), number(calls), share(calls, summary.calls)];
        let outcomes = summary.outcomes.iter().map(|(outcome, calls)| with_share(outcome.describe(), *calls));
        self.table(&["With the platform", "Calls", "Share"], outcomes.collect())?;
        if summary.recorded.keys().any(|fate| *fate != Fate::Unknown) {
            let fates = summary.recorded.iter().map(|(fate, calls)| with_share(fate.describe(), *calls));
            self.table(&["What really happened", "Calls", "Share"], fates.collect())?;
        }
        self.totals("Tool", &summary.tools)?;
        self.totals("Rule", &summary.rules)?;
        self.totals("Project", &summary.projects)?;
        let unused = summary.unused_rules.iter().map(|id| vec![quoted(id, self.is_markdown)]);
        self.table(&["Rules that never fired"], unused.collect())?;
        lists.iter().try_for_each(|list| self.list(replay, list, limit))
    }

    fn headline(&mut self, summary: &Summary) -> Result<()> {
        let reading = &summary.reading;
        let asides = [
            (reading.duplicates, "repeat", "counted once"),
            (reading.pruned, "pruned call", "left out"),
            (reading.skipped_lines, "unreadable line", "skipped"),
        ];
        let asides = asides.into_iter().filter(|(count, ..)| *count > 0);
        let asides: String =
            asides.map(|(count, thing, how)| format!("; {} {how}", counted(count, thing))).collect();
        let before = summary.prompts_before.map(|prompts| format!(", against {} before", number(prompts)));
        if self.is_markdown {
            self.out.line("## Sayso simulation\n")?;
        }
        let (calls, files) = (counted(summary.calls, "call"), counted(reading.files, "file"));
        self.out.line(format_args!("{calls} in {files}{asides}."))?;
        let (prompts, share) = (number(summary.prompts), share(summary.prompts, summary.calls));
        self.out
            .line(format_args!("{prompts} ({share}) would need a person{}.", before.unwrap_or_default()))?;
        if summary.effects_before.is_some() {
            self.out.line(format_args!(
                "{} changed, {} loosened.",
                number(summary.changed),
                number(summary.loosened)
            ))?;
        }
        Ok(())
    }

    fn effects(&mut self, summary: &Summary) -> Result<()> {
        let before = summary.effects_before.map(cells);
        let rows = summary.effects.each().into_iter().enumerate().map(|(at, (effect, calls))| {
            let now = [effect.as_str().to_owned(), number(calls), share(calls, summary.calls)];
            now.into_iter().chain(before.as_ref().map(|before| before[at].clone())).collect()
        });
        self.table(
            &["Effect", "Calls", "Share", "Before"][..3 + usize::from(before.is_some())],
            rows.collect(),
        )?;
        let transitions = summary.transitions.iter().map(|it| {
            let direction = if it.to < it.from { "looser" } else { "stricter" };
            vec![format!("{} → {} ({direction})", it.from.as_str(), it.to.as_str()), number(it.calls)]
        });
        self.table(&["Transition", "Calls"], transitions.collect())
    }

    fn totals(&mut self, title: &str, totals: &[Total]) -> Result<()> {
        let row = |total: &Total| {
            let name = if total.name.is_empty() {
                "(none)".to_owned()
            } else {
                quoted(&total.name, self.is_markdown)
            };
            [name, number(total.calls)].into_iter().chain(cells(total.effects)).collect()
        };
        let rows = totals.iter().take(TOTALS_SHOWN).map(row).collect();
        self.table(&[title, "Calls", "Allow", "Inherit", "Ask", "Deny"], rows)?;
        self.more(totals.len().saturating_sub(TOTALS_SHOWN), "--json")
    }

    fn more(&mut self, left_out: usize, option: &str) -> Result<()> {
        let gap = if self.is_markdown { "\n" } else { "" };
        match left_out {
            0 => Ok(()),
            more => self
                .out
                .line(self.out.paint(DIM, format!("{gap}{} more with `{option}`", number(more as u64)))),
        }
    }

    /// The first column is text, and the others are figures.
    fn table(&mut self, header: &[&str], rows: Vec<Vec<String>>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        if self.is_markdown {
            self.out.line(format_args!(
                "\n| {} |\n|---|{}",
                header.join(" | "),
                "--:|".repeat(header.len() - 1)
            ))?;
            return rows.iter().try_for_each(|row| self.out.line(format_args!("| {} |", row.join(" | "))));
        }
        let header: Vec<String> = header.iter().map(|name| (*name).to_owned()).collect();
        let width =
            |at: usize| rows.iter().chain([&header]).map(|row| row[at].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..header.len()).map(width).collect();
        let aligned = |row: &[String]| {
            let figures = row.iter().zip(&widths).skip(1).map(|(cell, width)| format!("  {cell:>width$}"));
            format!("{:<1$}{2}", row[0], widths[0], figures.collect::<String>()).trim_end().to_owned()
        };
        self.out.line(format_args!("\n{}", self.out.paint(BOLD, aligned(&header))))?;
        rows.iter().try_for_each(|row| self.out.line(aligned(row)))
    }

    fn list(&mut self, replay: &Replay, list: &List, limit: usize) -> Result<()> {
        let (matching, calls) = replay.calls(&list.filter, limit, |call| call);
        if matching == 0 && list.key != "matches" {
            return Ok(());
        }
        let title = format!("{} ({})", list.title, number(matching as u64));
        match self.is_markdown {
            true => self
                .out
                .line(format_args!("\n### {title}\n\n| Call | Before | After | Record |\n|---|---|---|---|")),
            false => self.out.line(format_args!("\n{}", self.out.paint(BOLD, title))),
        }?;
        for call in calls {
            if self.is_markdown { self.call_in_table(&call?) } else { self.call_in_terminal(&call?) }?;
        }
        self.more(matching.saturating_sub(limit), "--limit")
    }

    fn call_in_table(&mut self, call: &ReplayedCall) -> Result<()> {
        let verdict =
            |verdict: &Reasoned| format!("**{}** {}", verdict.effect.as_str(), because(verdict, true));
        self.out.line(format_args!(
            "| {} | {} | {} | {} |",
            quoted(&format!("{} {}", call.name, gist(call.input.text())), true),
            call.before.as_ref().map(verdict).unwrap_or_default(),
            verdict(&call.after),
            call.recorded.describe(),
        ))
    }

    fn call_in_terminal(&mut self, call: &ReplayedCall) -> Result<()> {
        let out = &mut *self.out;
        let name = out.paint(BOLD, quoted(&call.name, false));
        out.line(format_args!("\n{name}  {}", quoted(&gist(call.input.text()), false)))?;
        for (when, verdict) in [("was", call.before.as_ref()), ("now", Some(&call.after))] {
            let Some(verdict) = verdict else { continue };
            out.line(format_args!(
                "  {when} {:<7}  {}",
                out.effect(verdict.effect),
                because(verdict, false)
            ))?;
        }
        let fate = (call.recorded != Fate::Unknown).then(|| format!(", {}", call.recorded.describe()));
        let place = visible_line(&format!("  {}:{}{}", call.file, call.line, fate.unwrap_or_default()));
        out.line(out.paint(DIM, place))
    }
}
