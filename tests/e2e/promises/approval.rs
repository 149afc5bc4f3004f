//! Every attempt at a gated effect is for the approved content.

use tollgate_fakes::slack::APPROVER;
use tollgate_fakes::{GitHub, eventually};
use tollgate_rig::Setup;

use super::{fire, install};
use crate::delivery::equip;
use crate::unserved;

#[tokio::test]
async fn a_pipeline_builds_no_commit_that_its_gate_has_not_shown() {
    let mut world = unserved(Setup::default()).await;
    equip(&world).await;
    world.site.write(".git/info/exclude", "pipelines\n");
    install(
        &mut world,
        "steps.ask = { after = \"start\", body = \"human\", show = \"Ship it?\" }\n\
         steps.ship = { after = \"ask\", body = \"ci\", workflow = \"ship.yml\" }",
    );
    world.github.set_permission("actions", Some("write"));
    world.repo.workflow("ship.yml", &[]);
    world.serve().await;
    let refusal = GitHub::error(422, "Not now");
    world.github.on("POST /dispatches").answer(refusal);
    let head = async || world.site.git(&["rev-parse", "HEAD"]).await.trim().to_owned();

    fire(&world, 1).await;
    world.slack.click(APPROVER, &world.message(&head().await).await, "approve").await;
    let failure = world.slack.wait_card("retry").await;
    world.site.commit(&[("late.txt", "")]).await;
    world.site.git(&["push", "-q", "../remote.git", "develop"]).await;
    world.slack.click(APPROVER, &failure, "retry").await;
    let again = world.message(&head().await).await;
    assert!(world.repo.runs().is_empty());
    world.slack.click(APPROVER, &again, "approve").await;
    eventually("the run", || world.repo.runs().pop()).await;
}
