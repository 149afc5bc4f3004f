//! A disk that really fills up: a small tmpfs, in the mount namespace that `run` makes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;
use tollgate_fakes::eventually;
use tollgate_fakes::slack::{APPROVER, BYSTANDER, CHANNEL, REQUESTER};
use tollgate_rig::{Setup, Transport, World};

use crate::{BINARY, assert_has, installed};

const MB: u64 = 1 << 20;
const BALLAST: u64 = 8 * MB;

/// Mounted on the data folder.
pub(crate) struct Disk(PathBuf);

impl Disk {
    pub(crate) fn mount(folder: PathBuf) -> Self {
        fs::create_dir_all(&folder).unwrap();
        let mut mount = Command::new(installed::path("PEER_MOUNT"));
        mount.args(["-t", "tmpfs", "-o", "size=80m", "tmpfs"]).arg(&folder);
        assert!(mount.status().unwrap().success());
        let device = |path| fs::metadata(folder.join(path)).unwrap().dev();
        assert_ne!(device("."), device(".."), "only a disk of our own may be filled");
        Self(folder)
    }

    fn fill(&self, bytes: u64) -> io::Result<u64> {
        let mut filler = File::options().create(true).append(true).open(self.0.join("filler"))?;
        io::copy(&mut io::repeat(1).take(bytes), &mut filler)
    }

    pub(crate) fn leave(&self, free: u64) {
        let disk = rustix::fs::statvfs(&self.0).unwrap();
        self.fill(disk.f_bavail * disk.f_frsize - free).unwrap();
    }

    fn fill_up(&self) {
        assert_eq!(self.fill(100 * MB).unwrap_err().kind(), ErrorKind::StorageFull);
    }

    pub(crate) fn make_room(&self) {
        fs::remove_file(self.0.join("filler")).unwrap();
    }

    async fn ballast_becomes(&self, bytes: Option<u64>) {
        let size = || fs::metadata(self.0.join("ballast")).ok().map(|file| file.len());
        eventually("the ballast", || (size() == bytes).then_some(())).await;
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

async fn unserved() -> (World, Disk) {
    let more = "[storage]\nmin_free_mb = 48";
    let world =
        World::new(BINARY, Setup { transport: Transport::Http, more, ..Setup::default() }).await;
    let disk = Disk::mount(world.site.data());
    (world, disk)
}

async fn served() -> (World, Disk) {
    let (mut world, disk) = unserved().await;
    world.serve().await;
    disk.ballast_becomes(Some(BALLAST)).await;
    (world, disk)
}

async fn logs(world: &World, text: &str) {
    world.serving.as_ref().unwrap().prints(text).await;
}

#[tokio::test]
async fn with_little_room_new_requests_are_refused_and_the_others_finish() {
    let (world, disk) = served().await;
    let card = world.draft_for(REQUESTER).await;
    world.slack.command(APPROVER, CHANNEL, "/feat", "Opened early").await;
    let early = world.slack.wait_modal(APPROVER).await;
    disk.leave(36 * MB);

    let ack = world.slack.command(BYSTANDER, CHANNEL, "/feat", "My words").await;
    assert_has(&ack.to_string(), &["nearly full", "My words"]);
    let values = [("background", "Some"), ("features", "More")];
    let ack = world.slack.submit(APPROVER, &early, &values).await;
    assert_has(&ack["errors"].to_string(), &["nearly full"]);
    world.site.run(&["request", "feat", "Mine"]).await.exits(1).says("nearly full");
    world.site.run(&["doctor"]).await.exits(1).shows("new requests are refused");
    logs(&world, "new requests are refused").await;
    let (status, said) = world.get("/readyz").await;
    assert_eq!(status, 503);
    assert_has(&said, &["new requests are refused", "Make room for 48 MB"]);
    world.accept(REQUESTER, &card).await;

    disk.make_room();
    logs(&world, "The disk has room again").await;
    assert_eq!(world.get("/readyz").await.0, 200);
    world.slack.submit(APPROVER, &early, &values).await;
    world.site.statuses_become(&["completed", "waiting"]).await;
}

#[tokio::test]
async fn with_no_room_work_pauses_and_then_goes_on_by_itself() {
    for killed in [false, true] {
        let (mut world, disk) = served().await;
        let (waiting, creating) =
            (world.draft_for(BYSTANDER).await, world.draft_for(REQUESTER).await);
        let create = world.github.on("POST /issues").act_then_hold();
        world.slack.click(REQUESTER, &creating, "accept").await;
        create.arrived().await;
        disk.leave(MB);
        disk.ballast_becomes(None).await;
        if killed {
            world.crash().await;
        }
        // Whatever fills the disk also takes the room that the ballast left.
        disk.fill_up();
        create.release();

        logs(&world, "all work is paused").await;
        assert_eq!(world.get("/readyz").await.0, 503);
        world.slack.click(BYSTANDER, &waiting, "accept").await;
        world.ephemeral(BYSTANDER, "nearly full").await;
        world.site.statuses_become(&["waiting", "running"]).await;
        world.site.verify().await;

        disk.make_room();
        world.created(&creating).await;
        world.accept(BYSTANDER, &waiting).await;
        world.quiet().await;
        assert_eq!(world.repo.created().len(), 2);
        disk.ballast_becomes(Some(BALLAST)).await;
        world.site.verify().await;
    }
}

#[tokio::test]
async fn the_ballast_lets_the_log_be_opened_on_a_full_disk() {
    let (mut world, disk) = served().await;
    world.draft_for(REQUESTER).await;
    world.stop_by(Signal::KILL).await;
    let export = world.site.export().await;
    disk.fill_up();
    assert_eq!(world.site.export().await, export);
}

#[tokio::test]
async fn with_not_a_byte_free_serve_says_so_and_loses_nothing() {
    let (mut world, disk) = served().await;
    let card = world.draft_for(REQUESTER).await;
    world.site.rests().await;
    disk.fill_up();
    disk.ballast_becomes(None).await;
    world.stop_by(Signal::KILL).await;
    disk.fill_up();
    world.site.run(&["list"]).await.exits(1).says("0 MB free");
    let stopped = world.site.start(&["serve"]);
    stopped.prints("0 MB free").await;
    stopped.end_by(Signal::TERM).await.exits(1).says("Stopped while waiting");
    let serving = world.site.start(&["serve"]);
    serving.prints("0 MB free").await;

    disk.make_room();
    serving.prints("Serving from").await;
    world.slack.use_http(&serving.address("webhooks"));
    world.accept(REQUESTER, &card).await;
    world.site.verify().await;
}

#[tokio::test]
async fn a_ballast_that_was_cut_short_is_made_whole() {
    let (mut world, disk) = unserved().await;
    fs::write(world.site.data().join("ballast"), "").unwrap();
    world.serve().await;
    disk.ballast_becomes(Some(BALLAST)).await;
}

#[tokio::test]
async fn cancel_works_when_not_a_byte_is_free() {
    let (world, disk) = served().await;
    let (card, other) = (world.draft_for(REQUESTER).await, world.draft_for(BYSTANDER).await);
    let others_id = world.site.latest_id().await;
    world.site.rests().await;
    disk.fill_up();
    disk.ballast_becomes(None).await;
    disk.fill_up();

    world.slack.click(REQUESTER, &card, "cancel").await;
    world.message("Cancelled by").await;
    world.slack.click(BYSTANDER, &other, "accept").await;
    world.ephemeral(BYSTANDER, "nearly full").await;
    world.site.run(&["cancel", &others_id]).await.exits(0).shows("Cancelled");
    world.site.statuses_become(&["cancelled", "cancelled"]).await;
}

/// The mirror has a disk of its own, and the data folder is on the usual one.
async fn with_mirror_disk() -> (World, Disk) {
    let more = "[storage]\nmirror_dir = \"other/tollgate\"";
    let mut world = World::new(BINARY, Setup { more, ..Setup::default() }).await;
    let disk = Disk::mount(world.site.folder().join("other"));
    world.serve().await;
    (world, disk)
}

#[tokio::test]
async fn a_mirror_on_a_full_disk_holds_up_no_work_and_catches_up_by_itself() {
    let (mut world, disk) = with_mirror_disk().await;
    disk.fill_up();
    world.accept(REQUESTER, &world.draft_for(REQUESTER).await).await;
    logs(&world, "Alert: The log has no second copy").await;
    world.site.run(&["doctor"]).await.exits(1).shows("No space left");

    disk.make_room();
    logs(&world, "The log has its second copy again").await;
    world.site.rests().await;
    world.stop_by(Signal::TERM).await.exits(0);
    let export = world.site.export().await;
    fs::remove_dir_all(world.site.data()).unwrap();
    assert_eq!(world.site.export().await, export);
}

#[tokio::test]
async fn no_mirror_is_made_beneath_a_disk_that_is_not_mounted() {
    let (mut world, disk) = with_mirror_disk().await;
    let card = world.draft_for(REQUESTER).await;
    world.stop_by(Signal::KILL).await;
    drop(disk);
    world.serve().await;
    logs(&world, "which is not mounted").await;
    world.accept(REQUESTER, &card).await;
    world.site.run(&["verify"]).await.exits(1).shows("which is not mounted");
    assert_eq!(fs::read_dir(world.site.folder().join("other")).unwrap().count(), 0);

    let _disk = Disk::mount(world.site.folder().join("other"));
    logs(&world, "The log has its second copy again").await;
    world.site.verify().await;
}

#[tokio::test]
async fn a_backup_that_fills_its_disk_leaves_the_last_one_and_nothing_else() {
    let (world, _data) = served().await;
    let disk = Disk::mount(world.site.folder().join("backups"));
    world.draft_for(REQUESTER).await;
    world.site.run(&["backup", "backups/last"]).await.exits(0);
    let good = fs::read(disk.0.join("last")).unwrap();
    disk.fill_up();
    let failed = world.site.run(&["backup", "backups/last"]).await.exits(1);
    failed.says("the file is as it was").says("No space left");
    assert!(fs::read(disk.0.join("last")).unwrap() == good);
    assert_eq!(fs::read_dir(&disk.0).unwrap().count(), 2);
}
