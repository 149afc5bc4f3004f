//! More idle connections than `serve` may have descriptors, on each of its listeners.

use tokio::net::{TcpStream, UnixStream};
use tollgate_rig::{Setup, Transport};

use crate::{BINARY, unserved};

const DESCRIPTORS: usize = 256;

#[tokio::test]
async fn idle_connections_neither_use_up_descriptors_nor_keep_anybody_out() {
    let mut world = unserved(Setup { transport: Transport::Http, ..Setup::default() }).await;
    let script = format!("ulimit -n {DESCRIPTORS} && exec \"$0\" serve");
    let serving = world.site.start_program("sh", &["-c", &script, BINARY]);
    serving.prints("Serving from").await;
    world.slack.use_http(&serving.address("webhooks"));

    let (mut idle, mut silent) = (Vec::new(), Vec::new());
    for _ in 0..DESCRIPTORS * 2 / 5 {
        for section in ["webhooks", "status"] {
            let address = serving.address(section).replace("http://", "");
            idle.push(TcpStream::connect(address).await.unwrap());
        }
        silent.push(UnixStream::connect(world.site.data().join("run/socket")).await.unwrap());
    }
    world.serving = Some(serving);

    assert_eq!(world.get("/healthz").await.0, 200);
    world.request("feat").await;
    world.choose("accept").await;
    world.issue().await;
    world.site.statuses_become(&["completed"]).await;
    let log = world.serving.as_ref().unwrap().stderr();
    assert!(!log.contains("Too many open files"), "{log}");
}
