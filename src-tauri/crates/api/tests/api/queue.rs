use jiff::SignedDuration;
use sayso_api::{Access, ErrorCode};
use sayso_desk::Hold;
use serde_json::json;

use crate::Rig;

#[test]
fn a_remote_reviewer_reaches_no_file_of_this_machine() {
    let rig = Rig::new();
    let file = rig.folder.path().join("notes");
    std::fs::write(&file, "private").unwrap();
    let call = rig.hold("Write", &json!({ "file_path": file, "content": "" }).to_string());
    assert_eq!(rig.ask("call", json!({ "id": call }))["present_file"]["text"], "private");

    let remote = |op, args| rig.ask_as(Access::Review, op, args);
    assert_eq!(remote("call", json!({ "id": call })).unwrap()["present_file"], json!(null));
    assert_eq!(remote("set_preferences", json!({})).unwrap_err().code, ErrorCode::Forbidden);
    let permitted = remote("status", json!({})).unwrap()["permitted"].to_string();
    assert!(permitted.contains("decide") && !permitted.contains("set_preferences"));
}

#[test]
fn a_cursor_brings_only_what_changed() {
    let rig = Rig::new();
    let (first, _) = (rig.hold("a", "{}"), rig.hold("b", r#"{"2":1.50,"1":"x"}"#));
    let all = rig.ask("queue", json!({ "cursor": null }));
    assert_eq!((&all["afresh"], &all["rows"][1]["gist"]), (&json!(true), &json!(r#"2: 1.50, 1: "x""#)));

    let decide = json!({ "approval_ids": [rig.approval_id(first)], "outcome": "deny" });
    assert_eq!(rig.ask("decide", decide.clone()), json!([]));
    assert_eq!(rig.ask("decide", decide)[0]["error"]["code"], "already_decided");
    let changes = rig.ask("queue", json!({ "cursor": all["cursor"] }));
    assert_eq!(changes["rows"].as_array().unwrap().len(), 1);
    assert_eq!((&changes["afresh"], &changes["rows"][0]["standing"]), (&json!(false), &json!("denied")));
}

#[test]
fn a_search_finds_words_however_json_spelled_them() {
    let rig = Rig::new();
    let escaped = rig.hold("note", r#"{"text":"Z\u00DCrich says \"hi\" in C:\\temp\/a"}"#);
    let plain = rig.hold("note", r#"{"text":"zürich 100%"}"#);
    for (text, expected) in [
        ("ZÜRICH", vec![escaped, plain]),
        (r#""hi" zürich"#, vec![escaped]),
        (r"c:\temp/a", vec![escaped]),
        ("note 100%", vec![plain]),
        (".*", vec![]),
    ] {
        assert_eq!(rig.ask("search", json!({ "text": text, "also": [] })), json!(expected), "{text}");
    }
}

#[test]
fn more_time_ends_where_the_agent_stops_waiting_and_is_on_the_record() {
    let rig = Rig::new();
    let terms = Hold { at_most: Some(SignedDuration::from_mins(80)), ..Hold::default() };
    let call = rig.hold_on(terms, "main", "deploy", "{}");
    let which = json!({ "approval_id": rig.approval_id(call) });
    for minutes in [75, 80, 80] {
        rig.ask("extend", which.clone());
        let held = rig.desk.record(call).unwrap().held.unwrap();
        assert_eq!(held.expires_at.duration_since(held.created_at).as_mins(), minutes);
    }
    let verified = rig.desk.verify_log().unwrap();
    assert_eq!((verified.ok, verified.rows), (true, 4));

    rig.ask("decide", json!({ "approval_ids": [rig.approval_id(call)], "outcome": "allow" }));
    assert_eq!(rig.ask_as(Access::Review, "extend", which).unwrap_err().code, ErrorCode::AlreadyDecided);
}

#[test]
fn preferences_that_do_not_load_are_not_overwritten() {
    let rig = Rig::new();
    let file = rig.api.home().path().join("window.json");
    std::fs::write(&file, "\u{feff}{\r\n\"theme\": \"dark\"\r\n}").unwrap();
    assert_eq!(rig.ask("status", json!({}))["preferences"]["theme"], "dark");
    std::fs::write(&file, "{\"theme\": dark}").unwrap();
    assert!(rig.ask("status", json!({}))["broken_preferences"].as_str().unwrap().contains("column 11"));
    assert!(rig.ask_as(Access::Machine, "set_preferences", json!({})).is_err());
    assert_eq!(std::fs::read_to_string(file).unwrap(), "{\"theme\": dark}");
}
