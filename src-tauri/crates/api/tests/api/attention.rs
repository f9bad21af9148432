use jiff::{ToSpan, Zoned};
use sayso_api::Attention;
use serde_json::json;

use crate::Rig;

#[test]
fn a_dismissed_call_comes_back_once_shortly_before_it_expires() {
    let rig = Rig::new();
    let mut attention = Attention::default();
    let call = rig.hold("deploy", "{}");
    let mut title_after = |minutes: i32| {
        attention.look(&rig.api, &(&Zoned::now() + minutes.minutes())).unwrap();
        let title = attention.notice.as_ref().map(|notice| notice.title.clone());
        attention.dismiss();
        title
    };
    assert_eq!(title_after(0).unwrap(), "deploy waits in main");
    assert_eq!(title_after(57), None);
    assert_eq!(title_after(58).unwrap(), "About to expire: deploy waits in main");
    assert_eq!(title_after(59), None);
    rig.ask("extend", json!({ "approval_id": rig.approval_id(call) }));
    assert_eq!(title_after(59), None);
    assert!(title_after(73).is_some());
}

#[test]
fn quiet_hours_span_midnight_and_what_still_waits_is_told_afterwards() {
    let rig = Rig::new();
    rig.ask(
        "set_preferences",
        json!({ "remind": false, "quiet_hours": { "from": "22:00", "until": "08:00" } }),
    );
    rig.hold("deploy", "{}");
    let mut attention = Attention::default();
    for (hour, is_told) in [(22, false), (0, false), (7, false), (8, true)] {
        attention.look(&rig.api, &Zoned::now().with().hour(hour).day(15).month(1).build().unwrap()).unwrap();
        assert_eq!((attention.notice.is_some(), attention.waiting), (is_told, 1), "at {hour}");
    }
}

#[test]
fn a_secret_is_masked_before_the_text_is_cut() {
    let rig = Rig::new();
    let command = format!("{} ghp_{}", "x".repeat(150), "a1".repeat(18));
    rig.hold("Bash", &json!({ "command": command }).to_string());
    let mut attention = Attention::default();
    attention.look(&rig.api, &Zoned::now()).unwrap();
    assert!(attention.notice.unwrap().body.ends_with("x ••••"));
}
