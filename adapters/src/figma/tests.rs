use serde_json::json;
use tempfile::TempDir;
use tollgate_fakes::figma::{document, frame, page, png, rate_limited};

use super::outline::Outline;
use super::*;
use crate::forge::harness::{assert_has, assert_refused, attempt};

const DAY: Duration = Duration::from_hours(24);

struct Fixture {
    fake: tollgate_fakes::Figma,
    folder: TempDir,
}

impl Fixture {
    async fn new() -> Self {
        let fake = tollgate_fakes::Figma::start().await;
        fake.add_frame("KEY", "1:2", "Checkout", &["Pay now"]);
        Self { fake, folder: TempDir::new().unwrap() }
    }

    /// A new one each time, as after a restart.
    fn figma(&self, cache_for: Duration) -> Figma {
        let (api_url, token) = (self.fake.url(), self.fake.token().into());
        let folder = self.folder.path().join("designs");
        let pictures = Pictures::new(self.folder.path().join("pictures"));
        Figma::new(Options {
            api_url,
            token,
            folder,
            cache_for,
            pictures,
            network: crate::Network::for_tests(),
        })
        .unwrap()
    }

    async fn read(&self, figma: &Figma, node: &str) -> Result<Reading, Failure> {
        let result = figma
            .read_design(&ReadDesign { file: "KEY".into(), node: node.into() }, &attempt())
            .await;
        assert_eq!(self.fake.violations(), [""; 0]);
        result
    }
}

#[tokio::test]
async fn a_frame_is_an_outline_and_an_image_and_is_fetched_once() {
    let it = Fixture::new().await;
    let figma = it.figma(DAY);
    let (first, second) = tokio::join!(it.read(&figma, "1:2"), it.read(&figma, "1:2"));
    let first = first.unwrap();
    assert_eq!(
        first.text,
        "FRAME \"Checkout\", 390x844, column gap 8 padding 0 16 0 16, fill #FFFFFF\n  \
         TEXT \"Label\", 358x24, font Inter 600 17/24, fill #0066FF, text style \"Body/Strong\", \
         text \"Pay now\"\n"
    );
    assert_eq!(figma.pictures.get(&first.picture.unwrap()).await, Some(("image/png", png())));
    assert_eq!(second.unwrap(), first);
    assert_eq!(it.read(&it.figma(DAY), "1:2").await.unwrap(), first);
    assert_eq!(it.fake.calls().len(), 2);
    assert_has(&it.fake.calls()[1].query, &["scale=1.85"]);
}

#[tokio::test]
async fn a_rate_limit_gives_the_old_copy_or_says_when_to_ask_again() {
    let it = Fixture::new().await;
    let figma = it.figma(Duration::ZERO);
    it.read(&figma, "1:2").await.unwrap();
    it.fake.add_frame("KEY", "1:2", "Checkout", &["Pay later"]);
    it.fake.on("/nodes").times(2).answer(rate_limited(4 * 86_400));
    let stale = it.read(&figma, "1:2").await.unwrap();
    assert_has(&stale.text, &["may be out of date", "Pay now"]);
    assert!(stale.picture.is_some());
    assert_refused(it.read(&figma, "3:4").await, "Ask again in 4 days");
    assert_has(&it.read(&figma, "1:2").await.unwrap().text, &["Pay later"]);
    assert_refused(it.read(&figma, "3:4").await, "has no node 3:4");
}

#[tokio::test]
async fn a_frame_is_read_without_an_image_that_cannot_be_had() {
    let huge = [png(), vec![0; Pictures::MAX_BYTES]].concat();
    for (image, why) in [(None, "could not render"), (Some(huge), "over the limit")] {
        let it = Fixture::new().await;
        it.fake.set_image(image);
        for _ in 0..2 {
            let reading = it.read(&it.figma(DAY), "1:2").await.unwrap();
            assert_has(&reading.text, &["no image", why, "Pay now"]);
            assert_eq!((reading.picture, it.fake.calls().len()), (None, 2));
        }
    }
}

#[test]
fn an_image_comes_by_https_and_from_this_machine_only_if_the_api_does() {
    let allows =
        |api, address| Downloads::new(&crate::Network::for_tests(), api).allowed(address).is_some();
    assert!(allows("https://figma.test", "https://store.test/a.png"));
    assert!(allows("http://127.0.0.1:1", "http://127.0.0.1:1/a.png"));
    assert!(!allows("http://127.0.0.1:1", "http://store.test/a.png"));
    assert!(!allows("https://figma.test", "https://localhost/a.png"));
}

#[tokio::test]
async fn too_many_layers_lose_their_depth_first() {
    let it = Fixture::new().await;
    let group =
        json!({ "id": "7:7", "type": "GROUP", "children": vec![json!({ "type": "STAR" }); 500] });
    let children = json!([group, { "type": "LINE", "visible": false }, { "type": "VECTOR" }]);
    it.fake.add_node("KEY", "5:6", json!({ "type": "FRAME", "children": children }));
    let text = it.read(&it.figma(DAY), "5:6").await.unwrap().text;
    assert_has(&text, &["only 3 of its 503 layers", "[500 more in node 7:7]", "VECTOR"]);
}

#[test]
fn corners_have_one_radius_or_one_each() {
    let text = |node| Outline(&json!({ "document": node })).text();
    assert_has(&text(json!({ "cornerRadius": 8 })), &[", radius 8\n"]);
    assert_has(&text(json!({ "rectangleCornerRadii": [8, 8, 0, 0] })), &[", radius 8 8 0 0\n"]);
}

#[tokio::test]
async fn doctor_tells_a_narrow_token_from_a_dead_one() {
    let it = Fixture::new().await;
    assert_eq!(it.figma(DAY).check().await.level, Level::Ok);
    for spoil in [tollgate_fakes::Figma::expire_token, tollgate_fakes::Figma::revoke_token] {
        spoil(&it.fake);
        let finding = it.figma(DAY).check().await;
        assert_eq!(finding.level, Level::Failure);
        assert_has(&finding.text, &["90 days at most. Make a new one"]);
        assert_refused(it.read(&it.figma(DAY), "1:2").await, "90 days at most. Make a new one");
    }
}

/// A page whose two frames have a group of 20 layers each.
fn busy_page(id: &str) -> Value {
    let screen = |id: &str| {
        let mut screen = frame(id, "Cart", &[]);
        screen["children"] = json!([frame("8:8", "Rows", &["Pay now"; 20])]);
        screen
    };
    page(id, "Flows", vec![screen("6:1"), screen("6:2")])
}

impl Fixture {
    fn depths(&self) -> Vec<String> {
        let depth = |query: &str| query.split_once("depth=").map(|(_, depth)| depth.to_owned());
        self.fake.calls().iter().map(|call| depth(&call.query).unwrap_or_default()).collect()
    }
}

#[tokio::test]
async fn a_whole_file_or_its_first_page_costs_one_call() {
    let it = Fixture::new().await;
    it.fake.set_max_nodes(10);
    it.fake.add_node("KEY", "0:1", busy_page("0:1"));
    it.fake.add_node("KEY", "0:0", document(vec![busy_page("0:1")]));
    for node in ["0:0", "0:1"] {
        let reading = it.read(&it.figma(DAY), node).await.unwrap();
        assert_has(&reading.text, &["An overview", "CANVAS \"Flows\"", "[node 6:2]"]);
    }
    assert_eq!(it.depths(), ["2", "2"]);
}

#[tokio::test]
async fn a_page_that_is_too_large_is_asked_for_whole_only_once() {
    let it = Fixture::new().await;
    it.fake.set_max_nodes(10);
    it.fake.add_node("KEY", "5:0", busy_page("5:0"));
    it.fake.on("/nodes").skip(1).answer(rate_limited(86_400));
    assert_refused(it.read(&it.figma(Duration::ZERO), "5:0").await, "Ask again");
    for _ in 0..2 {
        let reading = it.read(&it.figma(Duration::ZERO), "5:0").await.unwrap();
        assert_has(&reading.text, &["An overview", "FRAME \"Rows\"", "[node 8:8]"]);
    }
    assert_eq!(it.depths(), ["24", "2", "2", "2"]);
}

#[tokio::test]
async fn an_answer_over_our_own_limit_counts_as_too_large() {
    let it = Fixture::new().await;
    it.fake.add_node("KEY", "5:0", busy_page("5:0"));
    it.fake.on("/nodes").answer(tollgate_fakes::Answer::text(200, " ".repeat(70 << 20)));
    assert_has(&it.read(&it.figma(DAY), "5:0").await.unwrap().text, &["An overview"]);
    assert_eq!(it.depths(), ["24", "2"]);
}

#[tokio::test]
async fn what_is_too_large_at_any_depth_is_not_asked_for_again() {
    let it = Fixture::new().await;
    it.fake.set_max_nodes(1);
    for _ in 0..2 {
        assert_refused(it.read(&it.figma(Duration::ZERO), "1:2").await, "Select one frame");
    }
    assert_eq!(it.depths(), ["24", "2", "1"]);
}
