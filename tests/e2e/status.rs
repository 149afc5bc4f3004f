//! The status API, held to its own OpenAPI document.

use std::fs;

use reqwest::{Method, RequestBuilder, Response};
use rustix::process::Signal;
use serde_json::{Value, json};
use tollgate_fakes::slack::{APPROVER, BYSTANDER, REQUESTER};
use tollgate_fakes::{Model, model};
use tollgate_rig::replies::{self, with};
use tollgate_rig::{Setup, World};
use tollgate_workflows::english;

use crate::{assert_has, served, unserved, usual};

const NOBODY: &str = "00000000-0000-7000-8000-000000000000";

pub(crate) struct Api {
    address: String,
    document: Value,
}

impl Api {
    pub(crate) async fn of(world: &World) -> Self {
        let address = world.serving.as_ref().unwrap().address("status");
        let mut api = Self { address, document: Value::Null };
        api.document = api.send("/api/v1/openapi.json").await.json().await.unwrap_or_default();
        api
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let http = tollgate_fakes::loopback_client();
        http.request(method, format!("{}{path}", self.address))
    }

    async fn send(&self, path: &str) -> Response {
        self.request(Method::GET, path).send().await.unwrap()
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        self.expect(200, path).await
    }

    /// Also checks the answer against the document.
    async fn expect(&self, status: u16, path: &str) -> Value {
        let response = self.send(path).await;
        let kind = response.headers()["content-type"].to_str().unwrap().to_owned();
        let (found, body) = (response.status().as_u16(), response.json::<Value>().await.unwrap());
        assert_eq!(found, status, "{path}: {body}");
        let mut route: Vec<_> = path.split('?').next().unwrap().split('/').collect();
        for (place, name) in [(4, "{id}"), (6, "{sha256}")] {
            route.get_mut(place).into_iter().for_each(|part| *part = name);
        }
        self.check(&route.join("/"), status, &kind, &body);
        body
    }

    fn check(&self, route: &str, status: u16, kind: &str, body: &Value) {
        let responses = &self.document["paths"][route]["get"]["responses"];
        let response = responses.get(status.to_string()).unwrap_or(&responses["default"]);
        let mut schema = response["content"][kind]["schema"].clone();
        assert!(schema.is_object(), "the document has no {kind} for {status} at {route}");
        schema["components"] = self.document["components"].clone();
        schema["unevaluatedProperties"] = json!(false);
        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        compiler.add_resource("urn:response", schema).unwrap();
        let index = compiler.compile("urn:response", &mut schemas).unwrap();
        schemas.validate(body, index).unwrap_or_else(|error| panic!("{route}: {error:#}"));
    }

    async fn requesters(&self, query: &str) -> Vec<String> {
        let page = self.get(&format!("/api/v1/workflows?{query}")).await;
        let items = page["items"].as_array().unwrap().iter();
        items.map(|item| item["requester_id"].as_str().unwrap().into()).collect()
    }
}

/// Reads a stream until an event has this text, and returns the data of all.
async fn read_until(stream: &mut Response, text: &str) -> Vec<Value> {
    let mut read = Vec::new();
    while !(read.ends_with(b"\n\n") && String::from_utf8_lossy(&read).contains(text)) {
        read.extend(stream.chunk().await.unwrap().expect("the stream goes on"));
    }
    let read = String::from_utf8(read).unwrap();
    read.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok()).collect()
}

/// Completed after a revision, waiting for an approver, and failed: oldest first.
async fn three_requests() -> World {
    let world =
        served(Setup { repo: "drafts_accepted_by = \"approvers\"", ..Setup::default() }).await;
    let first = world.draft_for(REQUESTER).await;
    world.model.once("feat_spec", with(replies::feat(), "goal", "<script>주문 내보내기</script>"));
    world.fill_in(&first, "revise", &[("feedback", "In Korean")]).await;
    world.accept(APPROVER, &world.draft(2).await).await;
    world.draft_for(BYSTANDER).await;
    world.model.on("chat/completions").answer(Model::insufficient_quota());
    world.request_by("U0FAILED", "fix").await;
    world.card_of("U0FAILED", "retry").await;
    world.site.rests().await;
    world
}

#[tokio::test]
async fn the_list_is_filtered_and_paged() {
    let world = three_requests().await;
    let api = Api::of(&world).await;
    for (query, found) in [
        ("", &["U0FAILED", BYSTANDER, REQUESTER][..]),
        ("status=&kind=spec&repo=acme%2Fshop", &["U0FAILED", BYSTANDER, REQUESTER]),
        ("status=waiting", &[BYSTANDER]),
        ("kind=delivery", &[]),
        ("repo=other", &[]),
        (&format!("person={REQUESTER}"), &[REQUESTER]),
        ("waiting_on=S0LEADS", &[BYSTANDER]),
        (&format!("waiting_on=U0FAILED,{APPROVER}"), &["U0FAILED", BYSTANDER]),
        (&format!("waiting_on={BYSTANDER}"), &[]),
        ("q=FIX:+export", &["U0FAILED"]),
        ("q=.*", &[]),
    ] {
        assert_eq!(api.requesters(query).await, found, "{query}");
    }
    let next = api.get("/api/v1/workflows?limit=2").await["next"].as_str().unwrap().to_owned();
    assert_eq!(api.requesters(&format!("cursor={next}")).await, [REQUESTER]);
    assert_eq!(
        api.get(&format!("/api/v1/workflows?limit=1&cursor={next}")).await["next"],
        json!(null)
    );
}

#[tokio::test]
async fn the_stats_say_what_is_stuck_on_whom_and_what_it_cost() {
    let world = three_requests().await;
    let api = Api::of(&world).await;
    let stats = api.get("/api/v1/stats?days=2&repo=acme/shop").await;
    let statuses =
        json!({ "running": 0, "waiting": 1, "completed": 1, "failed": 1, "cancelled": 0 });
    assert_eq!(stats["workflows"]["by_status"], statuses);
    let queue = &stats["waiting_on"][0];
    assert_eq!((&queue["on"], &queue["people"][1]), (&json!("approvers"), &json!("S0LEADS")));
    assert_eq!(stats["failures"][0]["requester_id"], "U0FAILED");
    assert_eq!(stats["longest_waiting"][0]["waits"][0]["gate"], "draft");
    assert_eq!(stats["spend"]["by_step"]["spec/draft"]["micro_usd"], 3 * 405);
    assert_eq!(stats["spend"]["total"], stats["spend"]["by_model"]["gpt-5-mini"]);
    let draft = &stats["gates"][0];
    assert_eq!(
        [&draft["accepted_first_time"], &draft["revisions"], &draft["choices"]],
        [&json!(0.0), &json!(1), &json!({ "accept": 1, "revise": 1 })]
    );
    assert_eq!(api.get("/api/v1/stats?repo=other").await["spend"]["total"]["calls"], 0);

    let metrics = api.send("/metrics").await.text().await.unwrap();
    assert_has(
        &metrics,
        &[
            "tollgate_workflows{status=\"failed\"} 1",
            "tollgate_cost_usd{model=\"gpt-5-mini\"} 0.00",
        ],
    );
    assert!(!metrics.contains("{}"), "{metrics}");
}

#[tokio::test]
async fn an_unknown_price_is_never_shown_as_zero() {
    let mut world = unserved(Setup::default()).await;
    world.model.set_models(&["house \"model\""]);
    world.reconfigure(&format!("name = \"{}\"", model::MODEL), "name = 'house \"model\"'");
    world.serve().await;
    world.draft_for(REQUESTER).await;
    let api = Api::of(&world).await;
    let total = &api.get("/api/v1/stats").await["spend"]["total"];
    assert_eq!((&total["micro_usd"], &total["unpriced_calls"]), (&json!(null), &json!(2)));
    assert_eq!([&total["estimated_micro_usd"], &total["estimated_calls"]], [26_400, 2]);
    let item = &api.get("/api/v1/workflows").await["items"][0];
    assert_eq!(
        (&item["cost_micro_usd"], &item["estimated_micro_usd"]),
        (&json!(null), &json!(26_400))
    );
    assert_has(&api.send("/").await.text().await.unwrap(), &["$0.03 (estimate)"]);
    let metrics = api.send("/metrics").await.text().await.unwrap();
    assert_has(&metrics, &[r#"tollgate_unpriced_calls{model="house \"model\""} 2"#]);
    assert_has(&metrics, &[r#"tollgate_estimated_cost_usd{model="house \"model\""} 0.0264"#]);
    assert!(!metrics.contains("tollgate_cost_usd{"), "{metrics}");

    world
        .site
        .run(&["replay", &world.site.latest_id().await])
        .await
        .shows("charged $0.0132 (estimate)");
    world.site.run_with(&["request", "feat", "Greet the customer"], "cancel\n").await;
    assert_eq!(world.site.events("run.cost_estimated").await.len(), 4);
    let notices = world.site.events("run.notice_added").await;
    let advice = r#"prices."house \"model\"" = { input = 0, output = 0 }"#;
    let said = |it: &Value| english(&serde_json::from_value(it["text"].clone()).unwrap());
    assert_eq!(notices.iter().filter(|it| said(it).contains(advice)).count(), 1);
}

#[tokio::test]
async fn a_workflow_shows_its_steps_gates_calls_and_any_earlier_state() {
    let world = three_requests().await;
    let (api, rows) = (Api::of(&world).await, world.site.workflows().await);
    let path = |row: &Value| format!("/api/v1/workflows/{}", row["id"].as_str().unwrap());
    let statuses = |detail: &Value| {
        let steps = detail["snapshot"]["steps"].as_array().unwrap().iter();
        Vec::from_iter(steps.map(|step| step["status"].as_str().unwrap())).join(" ")
    };
    assert_eq!(statuses(&api.get(&path(&rows[2])).await), "failed pending pending pending pending");
    let (path, detail) = (path(&rows[0]), api.get(&path(&rows[0])).await);
    assert_eq!(statuses(&detail), ["completed"; 5].join(" "));
    assert_eq!(detail["snapshot"]["steps"][2]["cost"]["micro_usd"], 2 * 405);
    assert_eq!(
        (&detail["links"][0]["label"], &detail["links"][1]["label"]),
        (&json!("Thread"), &json!("Issue #1"))
    );
    let second = &detail["gates"][1];
    assert_eq!((&second["revision"], &second["decision"]["choice"]), (&json!(2), &json!("accept")));
    assert_has(second["subject"].as_str().unwrap(), &["주문 내보내기"]);

    let earlier = api.get(&format!("{path}?at={}", second["seq"])).await;
    assert_eq!(statuses(&earlier), "completed completed completed waiting pending");
    let change = json!({ "path": "/gates/draft/revision", "before": 1, "after": 2 });
    assert!(earlier["snapshot"]["changes"].as_array().unwrap().contains(&change), "{earlier}");

    let prompt = detail["calls"][2]["attachments"][0]["sha256"].as_str().unwrap();
    let prompt = api.send(&format!("{path}/attachments/{prompt}")).await;
    assert_eq!(prompt.headers()["content-type"], "text/plain; charset=utf-8");
    assert_has(&prompt.text().await.unwrap(), &["In Korean"]);

    let (mut seqs, mut cursor) = (Vec::new(), json!(""));
    while let Some(after) = cursor.as_str() {
        let page = api.get(&format!("{path}/events?limit=7&cursor={after}")).await;
        seqs.extend(page["items"].as_array().unwrap().iter().map(|it| it["seq"].as_u64().unwrap()));
        cursor = page["next"].clone();
    }
    assert_eq!(seqs, Vec::from_iter(1..=detail["records"].as_u64().unwrap()));
}

#[tokio::test]
async fn a_mistake_in_a_request_is_named() {
    let world = usual().await;
    world.draft_for(REQUESTER).await;
    let (api, id) = (Api::of(&world).await, world.site.latest_id().await);
    for (status, path, told) in [
        (400, "workflows?status=stuck".into(), "expected one of `running`"),
        (400, "workflows?colour=red".into(), "unknown field `colour`"),
        (400, "workflows?cursor=abc".into(), "cursor"),
        (400, "workflows?limit=0".into(), "from 1 to 500"),
        (400, "workflows?limit=-1".into(), "limit"),
        (414, format!("workflows?q={}", "a".repeat(3_000)), "over the limit"),
        (400, "workflows/12".into(), "Give an id in full"),
        (404, format!("workflows/{NOBODY}"), "There is no workflow"),
        (404, format!("workflows/{NOBODY}/events"), "There is no workflow"),
        (404, format!("workflows/{id}?at=0"), "They go from 1 to"),
        (404, format!("workflows/{id}?at=999"), "They go from 1 to"),
        (400, format!("workflows/{id}/events?cursor=x"), "cursor"),
        (404, format!("workflows/{id}/attachments/{}", "0".repeat(64)), "no such attachment"),
        (400, format!("workflows/{id}/events?cursor=999"), "past record"),
        (400, format!("workflows/{id}/attachments/zz"), "64 hexadecimal"),
        (404, format!("stream?workflow={NOBODY}"), "There is no workflow"),
        (400, "stats?days=0".into(), "days"),
        (400, "stream?after=99999".into(), "The log ends at"),
    ] {
        let problem = api.expect(status, &format!("/api/v1/{path}")).await;
        assert_has(problem["detail"].as_str().unwrap(), &[told]);
    }
    assert_eq!(api.send("/api/v2").await.status(), 404);
    let posted = api.request(Method::POST, "/api/v1/workflows").send().await.unwrap();
    assert_eq!(
        (posted.status().as_u16(), &posted.headers()["allow"]),
        (405, &"GET, HEAD".parse().unwrap())
    );
}

#[tokio::test]
async fn it_answers_only_to_its_own_names_and_only_with_the_token() {
    let mut world = unserved(Setup::default()).await;
    world.reconfigure("status.listen", "status.hosts = [\"Tollgate.example\"]\nstatus.listen");
    world.site.set_env("TOLLGATE_STATUS_TOKEN", "dummy-status-token");
    world.serve().await;
    let api = Api::of(&world).await;
    let get = |path| api.request(Method::GET, path);
    let stats = |host| get("/api/v1/stats").bearer_auth("dummy-status-token").header("host", host);
    for (request, status) in [
        (get("/healthz"), 200),
        (get("/"), 401),
        (get("/api/v1/stream"), 401),
        (get("/metrics").bearer_auth("dummy-status-toke"), 401),
        (get("/metrics").basic_auth("anyone", Some("dummy-status-token")), 200),
        (stats("localhost:80"), 200),
        (stats("[::1]:7878"), 200),
        (stats("tollgate.example"), 200),
        (stats("rebound.example"), 421),
        (stats("localhost.rebound.example"), 421),
    ] {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), status, "{response:?}");
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
    }
}

#[tokio::test]
async fn a_stream_is_resumed_across_a_crash_without_a_gap_or_a_repeat() {
    let mut world = usual().await;
    let api = Api::of(&world).await;
    let mut stream = api.send("/api/v1/stream").await;
    let card = world.draft_for(REQUESTER).await;
    let mut seen = read_until(&mut stream, "run.gate_opened").await;
    world.site.rests().await;
    world.crash().await;
    world.accept(REQUESTER, &card).await;

    let (api, last) = (Api::of(&world).await, seen.last().unwrap()["position"].to_string());
    let resumed = api.request(Method::GET, "/api/v1/stream?after=0").header("last-event-id", last);
    seen.extend(read_until(&mut resumed.send().await.unwrap(), "run.completed").await);
    for (position, event) in (1..).zip(&seen) {
        assert_eq!(event["position"], position);
        api.check("/api/v1/stream", 200, "text/event-stream", event);
    }
}

#[tokio::test]
async fn a_reader_that_takes_nothing_holds_nothing_up() {
    let world = served(Setup { without_model: true, ..Setup::default() }).await;
    let api = Api::of(&world).await;
    let mut stalled = api.send("/api/v1/stream").await;
    // Together far more than the buffers between it and the reader hold.
    for _ in 0..40 {
        let text = format!("Export orders\n\n{}", "주문 내보내기 ".repeat(6_000));
        world.site.run_with(&["request", "feat", &text], "cancel\n").await;
    }
    world.accept(REQUESTER, &world.draft_for(REQUESTER).await).await;
    assert_eq!(api.get("/api/v1/stats").await["workflows"]["total"], 41);
    let mut bytes = 0;
    while bytes < 12 << 20 {
        bytes += stalled.chunk().await.unwrap().expect("it has kept its place").len();
    }
}

#[tokio::test]
async fn the_figures_forget_a_workflow_that_is_removed() {
    let world =
        served(Setup { more: "[storage]\nkeep_finished_for = \"1s\"", ..Setup::default() }).await;
    world.draft_for(BYSTANDER).await;
    world.accept(REQUESTER, &world.draft_for(REQUESTER).await).await;
    world.site.statuses_become(&["waiting"]).await;
    let api = Api::of(&world).await;
    for _ in 0..300 {
        if api.get("/api/v1/stats").await["spend"]["total"]["calls"] == 2 {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    panic!("its calls are still counted");
}

#[tokio::test]
async fn a_checkpoint_is_used_only_if_it_is_whole_current_and_of_this_log() {
    let mut world = served(Setup { without_model: true, ..Setup::default() }).await;
    world.draft_for(REQUESTER).await;
    world.site.rests().await;
    world.stop_by(Signal::KILL).await;
    let (site, records) = (&world.site, world.site.records().await);
    let copies = |title: &str| {
        let copy = |(index, record): (usize, &Value)| {
            let mut record = record.clone();
            let id = format!("{:08x}-0000-7000-8000-000000000000", index / records.len());
            (record["position"], record["workflow"]) = (json!(index + 1), json!(id));
            (record["cause"]["delivery"], record["at"]) = (json!(null), json!(title.len()));
            let text =
                record.to_string().replace(REQUESTER, &format!("U{}", index / records.len()));
            text.replace("Export orders as CSV", title) + "\n"
        };
        let count = records.len() * 2_000usize.div_ceil(records.len());
        let lines: String = records.iter().cycle().take(count).enumerate().map(copy).collect();
        format!("{{\"tollgate_export\":1}}\n{lines}{{\"end\":{count}}}\n")
    };
    let title = async || site.workflows().await[0]["title"].as_str().unwrap().to_owned();
    site.restore(copies("Original")).await.exits(0);
    assert_eq!(title().await, "feat: Original");

    let path = site.data().join("board");
    let saved = fs::read(&path).unwrap();
    let at = saved.windows(8).position(|bytes| bytes == b"Original").unwrap();
    let altered = |version: u8, is_sealed: bool| {
        let mut bytes = saved.clone();
        (bytes[0], bytes[at]) = (version, b'A');
        let (body, sum) = bytes.split_last_chunk_mut().unwrap();
        if is_sealed {
            *sum = crc32fast::hash(body).to_le_bytes();
        }
        bytes
    };
    for (bytes, shown) in [
        (altered(saved[0], true), "feat: Ariginal"),
        (altered(saved[0], false), "feat: Original"),
        (altered(saved[0] + 1, true), "feat: Original"),
        (saved[..at].to_vec(), "feat: Original"),
    ] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(title().await, shown);
    }
    site.restore(copies("Another one")).await.exits(0);
    fs::write(&path, &saved).unwrap();
    assert_eq!(title().await, "feat: Another one");
}
