//! What a call would do, worked out once and judged under any policy.

use crate::conditions::{COMMAND_FIELD, URL_FIELD};
use crate::domain::Destination;
use crate::paths::{Files, Place};
use crate::shell::{MAX_COMMAND_BYTES, MAX_COMMAND_DEPTH, Walker};
use crate::step::{Action, Need, Step};
use crate::tool::SHELLS;
use crate::{Call, Disk, Effect, Surroundings, Verdict, file_calls, input_schema};

#[derive(Debug, Clone)]
pub struct Analysis {
    pub(crate) place: Place,
    pub(crate) steps: Vec<Step>,
    /// How many of the first steps stand for the call itself: one, or one for each file of a file tool.
    pub(crate) whole_call_steps: usize,
    pub(crate) is_shell: bool,
    pub(crate) destination: Option<Destination>,
    /// The denial of a call that no policy gets to see.
    pub(crate) refusal: Option<Box<Verdict>>,
}

fn whole_call(need: Need) -> Step {
    Step::new(Action::Call, need, (0, 0))
}

/// `None` if the script is beyond the limits.
pub fn shell_steps(
    script: &str,
    is_powershell: bool,
    place: &Place,
    disk: Option<&dyn Disk>,
) -> Option<Vec<Step>> {
    if script.len() > MAX_COMMAND_BYTES {
        return None;
    }
    let mut steps = Vec::with_capacity(8);
    steps.push(whole_call(Need::Nothing));
    let mut walker = Walker::new(Files::new(place, disk), steps);
    if is_powershell {
        walker.powershell(script)
    } else {
        walker.bash(script)
    }
    if walker.steps.iter().all(|step| step.need == Need::Nothing) {
        walker.steps[0].need = Need::OwnAllow;
    }
    (!walker.is_too_deep).then_some(walker.steps)
}

fn beyond_limits(script: &str) -> Verdict {
    let (code, reason) = match script.len() > MAX_COMMAND_BYTES {
        true => ("command_too_long", "The command is longer than 1 MB.".to_owned()),
        false => {
            ("command_too_deep", format!("The command is nested deeper than {MAX_COMMAND_DEPTH} levels."))
        }
    };
    Verdict { message: Some(reason.clone()), ..Verdict::without_rule(Effect::Deny, code, reason) }
}

impl Analysis {
    /// Where a shell command changes to, for [`Call::in_folder`].
    pub fn folders_entered(&self) -> Vec<String> {
        let changes_folder = |at: usize| matches!(&self.steps[at].action, Action::Run(it) if matches!(&*it.program, "cd" | "pushd"));
        let folder = |step: &Step| match &step.action {
            Action::File(access) if step.parent.is_some_and(changes_folder) => Some(access.path.clone()),
            _ => None,
        };
        self.steps.iter().filter_map(folder).collect()
    }

    pub fn of(call: &Call, surroundings: &Surroundings) -> Self {
        let place = Place::of(call, surroundings);
        let disk = surroundings.disk.filter(|_| !place.remote);
        let is_shell = SHELLS.contains(&call.tool.name());
        let mut refusal = input_schema::refusal(call);
        let mut whole_call_steps = 1;
        let steps = match call.input.value().get(COMMAND_FIELD).map(|command| command.as_str()) {
            _ if refusal.is_some() => Vec::new(),
            Some(Some(script)) if is_shell => {
                let steps = shell_steps(script, call.tool.name() == "PowerShell", &place, disk);
                refusal = steps.is_none().then(|| beyond_limits(script));
                steps.unwrap_or_default()
            }
            Some(None) if is_shell => {
                vec![
                    whole_call(Need::Nothing),
                    Step::new(Action::Unknown("the command is not text"), Need::OwnAllow, (0, 0)),
                ]
            }
            _ => match file_calls::steps(call, &place, disk) {
                files if files.is_empty() => {
                    file_calls::guesses(call, &place, disk, whole_call(Need::OwnAllow))
                }
                files => {
                    whole_call_steps = files.len();
                    files
                }
            },
        };
        let destination = call.input.string(URL_FIELD).and_then(Destination::of);
        Self { place, steps, whole_call_steps, is_shell, destination, refusal: refusal.map(Box::new) }
    }
}
