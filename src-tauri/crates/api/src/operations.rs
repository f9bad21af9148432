//! The table of operations, from which the request type, the reply types and the dispatch follow.

use serde::Deserialize;
use ts_rs::TS;

// Every module is in reach, so that an operation takes one line here.
use crate::*;

macro_rules! operations {
    ($($access:ident $name:ident($arguments:ty) -> $reply:ty = $body:path;)*) => {
        #[derive(Deserialize, TS)]
        #[serde(tag = "op", content = "args")]
        #[ts(export)]
        #[expect(non_camel_case_types, reason = "one spelling serves the variant, the wire and the reply's key")]
        pub enum Request {
            $($name($arguments),)*
        }

        /// Each operation's reply, for the page's types.
        #[derive(TS)]
        #[ts(export)]
        #[expect(dead_code, reason = "only its TypeScript form is used")]
        struct Replies {
            $($name: $reply,)*
        }

        pub(crate) const OPERATIONS: &[(&str, Access)] = &[$((stringify!($name), Access::$access),)*];

        impl Request {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => stringify!($name),)*
                }
            }

            pub(crate) fn run(self, scene: &Scene) -> Result<String> {
                match self {
                    $(Self::$name(arguments) => Ok(serde_json::to_string::<$reply>(&$body(scene, arguments)?)?),)*
                }
            }
        }
    };
}

// A shared desk's members reach all but `Machine`. So that is the level of whatever reads or changes this machine's
// files, hooks, keys or grants, or changes the policy unlogged.
operations! {
    Review status(Nothing) -> status::Overview = status::overview;
    Review queue(queue::Since) -> queue::QueueChanges = queue::changes;
    Review search(queue::Search) -> Vec<sayso_desk::CallId> = queue::search;
    Review timeline(queue::Timeline) -> Vec<Row> = queue::timeline;
    Review call(call::WhichCall) -> call::CallDetail = call::detail;
    Review rule(call::WhichCall) -> Option<String> = call::rule;
    Review decide(answer::Decide) -> Vec<answer::Refused> = answer::decide;
    Review extend(answer::Extend) -> jiff::Timestamp = answer::extend;

    Machine list_folder(simulate::folder::TypedPath) -> simulate::folder::Folder = simulate::folder::list;
    Machine open_simulation(simulate::OpenSimulation) -> u32 = simulate::open;
    Machine simulation_progress(Nothing) -> (u64, u64) = simulate::progress;
    Machine close_simulation(simulate::WhichHistory) -> () = simulate::close;
    Machine simulate(simulate::SimulatedDraft) -> sayso_simulate::Summary = simulate::summary;
    Machine simulated_calls(simulate::WhichSimulatedCalls) -> simulate::SimulatedCalls = simulate::calls;
    Machine suggestions(simulate::SimulatedDraft) -> sayso_simulate::Suggestions = simulate::suggestions;
    Machine accept_suggestion(simulate::AcceptedSuggestion) -> String = simulate::accept;

    Review team_viewing(team::Viewing) -> Vec<String> = team::viewing;
    Review team_members(Nothing) -> Vec<team::Member> = team::members;
    Review team_history(Nothing) -> Vec<sayso_desk::team::TeamEvent> = team::history;
    Review team_sign_in(Nothing) -> team::SignInLink = team::sign_in;
    Review team_policy(Nothing) -> team::TeamPolicyText = team::policy;
    Manage team_try_policy(team::TeamPolicyText) -> team::TeamPolicyTrial = team::try_policy;
    Manage team_push_policy(team::TeamPolicyPush) -> u64 = team::push_policy;
    Manage team_invite(team::NewInvite) -> team::Invited = team::invite;
    Manage team_revoke(team::WhichMember) -> () = team::revoke;
    Machine team_join(team::JoinTeam) -> () = team::join;
    Machine team_leave(team::LeaveTeam) -> () = team::leave;

    Machine remember_offers(call::WhichCall) -> remember::Offers = remember::offer;
    Machine remember_preview(remember::Draft) -> remember::Preview = remember::preview;
    Machine remember(remember::Remember) -> remember::Remembered = remember::remember;
    Machine grants(Nothing) -> Vec<sayso_desk::Grant> = remember::grants;
    Machine revoke_grant(remember::WhichGrant) -> () = remember::revoke;

    Machine policy_source(Nothing) -> policy::PolicySource = policy::source;
    Machine policy_schema(Nothing) -> serde_json::Value = policy::schema;
    Machine policy_problems(policy::PolicyText) -> Vec<policy::PolicyProblem> = policy::problems;
    Machine policy_try(policy::PolicyTrial) -> sayso_policy::Verdict = policy::try_call;
    Machine policy_review(policy::PolicyText) -> policy::PolicyReview = policy::review;
    Machine policy_save(policy::SavePolicy) -> policy::PolicySource = policy::save;
    Machine policy_versions(Nothing) -> Vec<sayso_desk::PolicyVersion> = policy::versions;
    Machine policy_version_text(policy::WhichVersion) -> String = policy::version_text;

    Review history(sayso_desk::LogFilter) -> history::HistoryPage = history::search;
    Review history_index(Nothing) -> i64 = history::index;
    Review history_overview(Nothing) -> history::HistoryOverview = history::overview;
    Review documents(call::WhichCall) -> history::CallDocuments = history::documents;
    Review verify_history(Nothing) -> sayso_desk::Verification = history::verify;
    Machine export_history(history::ExportHistory) -> history::ExportedHistory = history::export;

    Machine set_preferences(preferences::Preferences) -> () = preferences::save;
    Machine start_sample(Nothing) -> () = sample::start;
    Machine end_sample(Nothing) -> () = sample::end;
    Machine doctor(Nothing) -> Vec<sayso_agents::doctor::Finding> = connections::doctor;
    Machine claude_code_status(Nothing) -> sayso_agents::local::HookStatus = connections::claude_code_status;
    Machine connect_claude_code(Nothing) -> sayso_agents::local::HookChange = connections::connect_claude_code;
    Machine disconnect_claude_code(Nothing) -> sayso_agents::local::HookChange = connections::disconnect_claude_code;

    Machine hosted_connections(Nothing) -> Vec<sayso_agents::managed::ConnectionStatus> = hosted::connections;
    Machine connect_hosted(sayso_agents::managed::NewConnection) -> sayso_agents::managed::Connected = hosted::connect;
    Machine disconnect_hosted(hosted::WhichHosted) -> () = hosted::disconnect;
    Machine hosted_agents(hosted::WhichHosted) -> Vec<sayso_agents::managed::Oversight> = hosted::agents;
    Machine interrupt_hosted(hosted::WhichHosted) -> () = hosted::interrupt;
    Review hosted_sequel(call::WhichCall) -> sayso_desk::hosted::Sequel = hosted::sequel;
}
