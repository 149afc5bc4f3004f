//! Redis as managed services run it: a cluster, also one that hides behind a proxy.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::*;

const CLUSTERED: [&str; 2] = ["--cluster-enabled", "yes"];

async fn is_up(node: &Redis) {
    let is_ok = async || node.ask(&["CLUSTER", "INFO"]).await.contains("cluster_state:ok");
    until("the cluster to be up", is_ok).await;
}

async fn one_shard() -> Redis {
    let mut node = Redis::new();
    node.start(&CLUSTERED).await;
    node.ask(&["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]).await;
    is_up(&node).await;
    node
}

/// The second has the intake's slot, the third that of the dead letters, and the first all others.
/// So nothing is at the configured address.
async fn three_shards() -> [Redis; 3] {
    let mut nodes = [Redis::new(), Redis::new(), Redis::new()];
    for node in &mut nodes {
        node.start(&CLUSTERED).await;
    }
    let [first, others @ ..] = &nodes;
    first.ask(&["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]).await;
    for (node, key) in others.iter().zip(["tollgate:intake", "tollgate:intake:dead"]) {
        let slot = first.ask(&["CLUSTER", "KEYSLOT", key]).await;
        first.ask(&["CLUSTER", "DELSLOTS", &slot]).await;
        node.ask(&["CLUSTER", "ADDSLOTS", &slot]).await;
    }
    for node in others {
        first.ask(&["CLUSTER", "MEET", "127.0.0.1", &node.port]).await;
    }
    for node in &nodes {
        is_up(node).await;
    }
    nodes
}

#[tokio::test]
async fn it_works_on_one_shard_and_doctor_says_to_drop_the_database() {
    let mut farm = Farm::unserved("", one_shard().await).await;
    farm.world.reconfigure("\"\nlease", "/1\"\nlease");
    farm.world.site.run(&["doctor"]).await.exits(1).shows("Take the number off");
    farm.world.reconfigure("/1\"\nlease", "\"\nlease");
    farm.world.site.run(&["doctor"]).await.shows("ok       Queue");
    farm.world.serve().await;
    farm.takes_tasks_and_runs_jobs().await;
}

/// A client sees of such a proxy only that it refuses keys of different slots.
#[tokio::test]
async fn it_works_where_nothing_tells_of_the_cluster_but_crossslot() {
    let redis = one_shard().await;
    redis.ask(&["ACL", "SETUSER", "default", "-cluster", "-info"]).await;
    assert_has(&redis.ask(&["EXISTS", "a", "b"]).await, &["CROSSSLOT"]);
    let mut farm = Farm::unserved("", redis).await;
    farm.world.site.run(&["doctor"]).await.shows("ok       Queue");
    farm.world.serve().await;
    farm.takes_tasks_and_runs_jobs().await;
}

#[tokio::test]
async fn it_works_on_several_shards_when_its_keys_are_on_other_nodes() {
    let [first, _second, _third] = three_shards().await;
    let mut farm = Farm::unserved("", first).await;
    farm.world.site.run(&["doctor"]).await.shows("ok       Queue");
    farm.world.serve().await;
    farm.takes_tasks_and_runs_jobs().await;
    assert_eq!(farm.redis.ask(&["DBSIZE"]).await, "0");
}

#[tokio::test]
async fn a_job_goes_on_while_its_slot_moves_to_another_node() {
    let [first, second, third] = three_shards().await;
    let mut farm = Farm::unserved("", first).await;
    farm.world.reconfigure("lease = \"4s\"", "lease = \"30s\"");
    farm.world.serve().await;
    let _worker = farm.worker(&[]).await;
    farm.implementing().await;

    let (from, to) =
        (second.ask(&["CLUSTER", "MYID"]).await, third.ask(&["CLUSTER", "MYID"]).await);
    let reshard = format!(
        "--cluster reshard 127.0.0.1:{} --cluster-from {from} --cluster-to {to} --cluster-slots 1 --cluster-yes",
        third.port
    );
    third.program("redis-cli", &Vec::from_iter(reshard.split(' '))).finish().await.exits(0);
    assert_eq!(third.ask(&["KEYS", JOBS]).await, JOBS);

    farm.agent.release("implement");
    farm.world.message("to be reviewed and merged").await;
    assert_eq!(farm.agent.stages(), "plan implement checks");
    farm.push("Deliver 1").await;
    farm.dead_letter().await;
}

#[tokio::test]
async fn a_node_that_is_named_by_number_is_checked_against_the_clusters_name() {
    let (mut first, mut second) = (Redis::new(), Redis::new());
    let tls = first.certify("DNS:localhost").await;
    let tls_ports = [(); 2].map(|()| crate::installed::ports(1).to_string());
    for (node, port) in [&mut first, &mut second].into_iter().zip(&tls_ports) {
        let more = format!("--tls-port {port} {tls}");
        node.start(&Vec::from_iter(more.split(' ').chain(CLUSTERED))).await;
    }
    second.ask(&["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]).await;
    first.ask(&["CLUSTER", "MEET", "127.0.0.1", &second.port]).await;
    tokio::join!(is_up(&first), is_up(&second));

    let (plain, authority) = (first.port.clone(), first.site.folder().join("ca.pem"));
    let farm = Farm::unserved("", first).await;
    farm.world.reconfigure(
        &format!("\"redis://127.0.0.1:{plain}\""),
        &format!("\"rediss://localhost:{}\"\nca_file = {authority:?}", tls_ports[0]),
    );
    farm.world.site.run(&["doctor"]).await.shows("ok       Queue");
}

#[tokio::test]
async fn doctor_and_readyz_fail_until_a_proxy_heeds_hash_tags() {
    let mut farm = Farm::unserved("", one_shard().await).await;
    let (heeds_tags, direct) =
        (Arc::new(AtomicBool::new(false)), format!("127.0.0.1:{}", farm.redis.port));
    farm.world.reconfigure(&direct, &proxy(direct.clone(), heeds_tags.clone()).await);
    farm.world.site.run(&["doctor"]).await.exits(1).shows("Turn on hash tags");
    farm.world.serve().await;
    farm.shows("/readyz", "Turn on hash tags").await;

    heeds_tags.store(true, SeqCst);
    farm.world.site.run(&["doctor"]).await.shows("ok       Queue");
    farm.shows("/readyz", "\"queue\":\"ok\"").await;
}

/// Gives its address. It hides the tags from the cluster, which then hashes each whole key.
async fn proxy(cluster: String, heeds_tags: Arc<AtomicBool>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let Ok(server) = TcpStream::connect(&cluster).await else { break };
            let ((mut asked, mut answers), (mut answered, mut requests)) =
                (client.into_split(), server.into_split());
            tokio::spawn(async move { tokio::io::copy(&mut answered, &mut answers).await });
            let heeds_tags = heeds_tags.clone();
            tokio::spawn(async move {
                let mut bytes = Vec::new();
                while asked.read_buf(&mut bytes).await? > 0 {
                    if !heeds_tags.load(SeqCst) {
                        bytes.iter_mut().filter(|it| **it == b'{').for_each(|it| *it = b'(');
                    }
                    requests.write_all(&std::mem::take(&mut bytes)).await?;
                }
                std::io::Result::Ok(())
            });
        }
    });
    address
}
