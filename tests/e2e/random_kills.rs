//! `kill -9` at random moments under load. `TOLLGATE_KILLS` sets how often.

use std::time::Duration;

use rustix::process::Signal;
use tokio::time::sleep;

use crate::crowd::{self, Crowd};

#[tokio::test]
async fn killed_at_random_under_load_nothing_is_lost_or_doubled() {
    let kills: usize = std::env::var("TOLLGATE_KILLS")
        .map_or(10, |kills| kills.parse().expect("TOLLGATE_KILLS is a number"));
    let mut world = crowd::world().await;
    let mut serving = world.serving.take().unwrap();
    // An edit can land after its process has been killed, and after the edit of the next process.
    world
        .slack
        .on("chat.update")
        .containing("Now ")
        .always()
        .act_late(Duration::from_millis(500));
    world.reconfigure("lookup_delay = \"200ms\"", "lookup_delay = \"600ms\"");
    let crowd = Crowd::gather(&world).await;
    let killer = async {
        for kill in 1..=kills {
            // A create that was cut off needs a process that outlives `lookup_delay` and the look-up.
            // On a slow machine, only these do.
            if kill.is_multiple_of(8) {
                crowd.until_the_open_requests_end().await;
            }
            sleep(Duration::from_millis(fastrand::u64(..1000))).await;
            crowd.is_down.set(true);
            let ran = serving.end_by(Signal::KILL).await;
            assert!(ran.code.is_none() && !ran.stderr.contains("ERROR"), "{}", ran.stderr);
            serving = world.site.serve().await;
            world.slack.use_http(&serving.address("webhooks"));
            crowd.is_down.set(false);
        }
        crowd.is_closing.set(true);
        serving
    };
    let (_serving, ()) = tokio::join!(killer, crowd.run());
    crowd.assert_all_done_once().await;

    let failed = world.site.events("run.attempt_failed").await;
    let interrupted = failed.iter().filter(|it| it["fault"]["kind"] == "interrupted").count();
    assert_ne!(interrupted, 0, "no kill met any work");
    let posted = world.site.events("run.message_posted").await;
    println!(
        "kills: {kills}, requests: {}, issues: {}, acknowledged: {}, redelivered: {}, \
         interrupted attempts: {interrupted}, messages: {}, found by look-up: {}",
        crowd.requests.get(),
        world.repo.created().len(),
        crowd.acknowledged.get(),
        crowd.redelivered.get(),
        posted.len(),
        posted.iter().filter(|it| it["found"] == true).count(),
    );
}
