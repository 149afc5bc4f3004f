//! The tools that read, the explorer, and links in both directions.

use tollgate_events::conversation::{SeenFile, SourceRef};

use super::*;

const PAGE: &str = "0123456789abcdef0123456789abcdef";

fn exploring() -> Story {
    given([thinking(), calls(&[("explore", json!({ "question": "Where is it?" }))])])
}

fn search(repo: &str) -> Step {
    gives("explore", spoken("", &[("search_code", json!({ "repo": repo, "pattern": "x" }))]))
}

#[test]
fn the_main_context_never_holds_search_output() {
    let story = exploring();
    assert_eq!(
        story.exchange("explore").lines,
        [Line::User { text: "Where is it?".into(), pictures: vec![] }]
    );
    story
        .when(search(""))
        .when(reads("RAW"))
        .when(gives("explore", spoken("In a.rs.", &[])))
        .then_sees("In a.rs.")
        .then_never_sees("RAW")
        .when(calls(&[("search_code", json!({ "pattern": "x" }))]))
        .then_sees("no tool `search_code`");
}

#[test]
fn an_explorer_proposes_nothing_and_its_failure_does_not_end_the_turn() {
    let proposal = [("propose_pipeline", json!({ "repo": "shop", "name": "hello" }))];
    let mut story = exploring()
        .when(gives("explore", spoken("", &proposal)))
        .when(breaks("explore", FailureKind::Transient))
        .then_sees(CAUSE)
        .when(answers("So."))
        .then_posts("A search has failed.");
    assert_eq!(story.orders(), []);
}

#[test]
fn another_channels_repository_is_refused_like_one_that_does_not_exist() {
    for tool in ["read_file", "read_issue", "read_pull", "propose_review"] {
        for repo in ["acme/vault", "vault", "acme/none"] {
            given([thinking(), calls(&[(tool, json!({ "repo": repo }))])]).then_sees(&format!(
                "{repo} is not open to this channel. These are: acme/shop, acme/web."
            ));
        }
    }
    let story = exploring().when(search("vault")).when(search(""));
    let Effect::Workspace(WorkspaceCall::SearchCode(SearchCode { repos, .. })) = story.work("read")
    else {
        panic!()
    };
    assert_eq!(Vec::from_iter(repos.iter().map(|it| &it.name)), ["acme/shop", "acme/web"]);
}

#[test]
fn reading_stops_at_the_bound_on_rounds() {
    let round = || all([calls(&[read_file("shop")]), reads("Code.")]);
    let story =
        given([thinking(), setting(|story| story.policy.assistant.max_rounds = 2), round()]);
    assert!(story.exchange("think").may_call);
    let story = story.when(round());
    assert!(!story.exchange("think").may_call);
    let story = story.when(calls(&[read_file("shop")])).then_posts("after 2 rounds").then_runs(&[]);
    assert!(story.when(asked(2, "And?")).exchange("think").may_call);
}

#[test]
fn links_are_understood_as_people_paste_them() {
    let page = || Some(SourceRef::Page(PAGE.into()));
    let design = |file: &str| Some(SourceRef::Design { file: file.into(), node: "12:34".into() });
    let other = "f".repeat(32);
    for (link, source) in [
        (format!("https://www.notion.so/acme/Cafe-face-{PAGE}?pvs=4#{other}"), page()),
        (format!("<https://acme.notion.site/{PAGE}|the doc>"), page()),
        (format!("[it](https://app.notion.com/p/{}).", PAGE.to_uppercase()), page()),
        (format!("https://notion.so/{PAGE}를 구현해줘"), page()),
        (format!("https://notion.so/{other}?v={other}&amp;p={PAGE}&pm=s"), page()),
        ("01234567-89ab-cdef-0123-456789abcdef".into(), page()),
        ("https://www.figma.com/design/Key1/App?node-id=12-34&t=x-0".into(), design("Key1")),
        ("(https://figma.com/file/Key1/App?type=design&node-id=12%3A34)".into(), design("Key1")),
        ("https://www.figma.com/design/Key1/branch/Key2/App?node-id=12:34".into(), design("Key2")),
        (
            "https://www.figma.com/design/Key1/App".into(),
            Some(SourceRef::Design { file: "Key1".into(), node: "0:0".into() }),
        ),
        ("https://www.figma.com/files/team/1".into(), None),
        (format!("https://notion.so.other.test/{PAGE}"), None),
        (format!("https://other.test/notion.so/{PAGE}"), None),
    ] {
        let tool = if link.contains("figma") { "read_figma" } else { "read_notion" };
        let story = given([thinking(), calls(&[(tool, json!({ "link": link }))])]);
        let read = story.running_key(|key| step_of(key) == "read").map(|key| {
            match story.job(&key).effect {
                Effect::Pages(PagesCall::ReadPage(call)) => SourceRef::Page(call.id),
                Effect::Designs(DesignsCall::ReadDesign(ReadDesign { file, node })) => {
                    SourceRef::Design { file, node }
                }
                other => panic!("{other:?}"),
            }
        });
        assert_eq!(read, source, "{link}");
    }
}

#[test]
fn a_page_stays_in_play_and_people_hear_if_it_cannot_be_read() {
    given([
        set_up(),
        asked(1, &format!("See https://notion.so/A-{PAGE}")),
        calls(&[("read_notion", json!({ "link": PAGE }))]),
    ])
    .when(breaks("read", FailureKind::Permanent))
    .when(answers("So."))
    .then_posts(&format!("could not be read. {CAUSE}"))
    .when(asked(2, "And this page?"))
    .then_sees(&format!(r#"["https://www.notion.so/{PAGE}"]"#));
}

#[test]
fn a_citation_becomes_a_link_only_if_it_was_read() {
    let file = |repo: &str, path: &str| SeenFile {
        repo: repo.into(),
        path: path.into(),
        commit: "c1".into(),
        lines: 40,
    };
    let files =
        vec![file("acme/shop", "src/a.rs"), file("acme/shop", "b.rs"), file("acme/web", "b.rs")];
    for (text, target) in [
        ("See `acme/shop:src/a.rs:12`.", Some("shop/blob/c1/src/a.rs#L12")),
        ("(src/a.rs:12-14)", Some("shop/blob/c1/src/a.rs#L12")),
        ("`web:b.rs:40`", Some("web/blob/c1/b.rs#L40")),
        ("`b.rs:1`", None),
        ("`src/a.rs:41`", None),
        ("`acme/web:src/a.rs:1`", None),
        ("`src/other.rs:1` at 10:30", None),
        ("```\nsrc/a.rs:1\n```", None),
    ] {
        let reading = Reading { files: files.clone(), ..Reading::default() };
        let story =
            given([thinking(), calls(&[read_file("shop")]), gives("read", reading), answers(text)]);
        match target {
            Some(target) => {
                drop(story.then_posts(&format!("](<https://forge.test/acme/{target}>)")))
            }
            None => assert_eq!(story.posts(), [text]),
        }
    }
}

#[test]
fn every_tools_schema_is_within_the_strict_rules() {
    fn check(schema: &Value) {
        let known = [
            "type",
            "description",
            "properties",
            "required",
            "additionalProperties",
            "items",
            "enum",
        ];
        assert!(
            schema.as_object().unwrap().keys().all(|it| known.contains(&it.as_str())),
            "{schema}"
        );
        match schema["type"].as_str().unwrap() {
            "array" => check(&schema["items"]),
            "object" => {
                let (fields, required) = (
                    schema["properties"].as_object().unwrap(),
                    schema["required"].as_array().unwrap(),
                );
                assert!(fields.keys().all(|name| required.contains(&json!(name))), "{schema}");
                assert_eq!(schema["additionalProperties"], false);
                fields.values().for_each(check);
            }
            other => assert!(["string", "integer"].contains(&other)),
        }
    }
    let tools =
        [given([thinking()]).exchange("think").tools, exploring().exchange("explore").tools];
    assert_eq!(tools.each_ref().map(Vec::len), [13, 9]);
    for tool in tools.concat() {
        assert!(
            tool.parameters["type"] == "object" && (1..=1_024).contains(&tool.description.len())
        );
        check(&tool.parameters);
    }
}

#[test]
fn a_link_to_elsewhere_shows_where_it_leads() {
    for (text, posted) in [
        (
            "[문서](https://other.test/?key=1)를",
            "[문서](https://other.test/?key=1) (`other.test`)를",
        ),
        ("![a](https://forge.test@other.test)", "other.test) (`forge.test@other.test`)"),
        ("[a][] b\n\n[a]: https://other.test", "[a][] (`other.test`) b"),
        ("[#1](https://forge.test/1) <https://other.test>.", "/1) <https://other.test>."),
    ] {
        given([thinking(), answers(text)]).then_posts(posted);
    }
}
