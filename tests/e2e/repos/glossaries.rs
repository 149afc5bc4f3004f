//! Glossaries as people write them, and the code that a feature's draft is shown.

use tollgate_rig::Site;

use crate::{BINARY, assert_has, usual};

const GLOSSARY: &str = "쇼핑몰 도메인\n===\n\n\
    ## 🎁 1. **선물(Gift)** 컨텍스트\n\n### 1.1 이벤트\n\n\
    ## 🚚 2. [Shipping Context](shipping.md) (배송)\n\n### 2.1 이벤트\n";

#[tokio::test]
async fn without_a_model_a_request_in_either_language_finds_its_context() {
    for request in ["쇼핑몰에서 선물을 보내면 이벤트 발행", "Wrap gifts in paper"] {
        let site = Site::new(BINARY);
        site.commit(&[("ENCYCLOPEDIA.md", GLOSSARY)]).await;
        site.run_with(&["request", "feat", request], "accept\n").await.exits(0);
        let [found] = site.events("spec.contexts_found").await.try_into().unwrap();
        let [context] = &found["analysis"]["contexts"].as_array().unwrap()[..] else {
            panic!("not one context: {found}")
        };
        assert_eq!(context["name"], "🎁 1. 선물(Gift) 컨텍스트");
        assert_has(&site.local_issues()[0], &["선물(Gift)"]);
    }
}

#[tokio::test]
async fn a_feature_s_draft_is_shown_the_code_that_exists() {
    let world = usual().await;
    world.request("feat").await;
    world.draft(1).await;
    assert_has(&world.model.requests("feat_spec")[0].text, &["pub fn export_orders"]);
}
