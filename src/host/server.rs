//! The host's end of the socket.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::spawn_blocking;
use tollgate_adapters::listener::{Connections, Slot};
use tollgate_events::export;
use tollgate_events::log::MirroredStore;
use tollgate_projections::Follower;
use tollgate_workflows::Refusal;

use super::protocol::{About, Ask, Frame, Listing, Problem};
use crate::wiring::Engine;

const MAX_ASK_BYTES: u64 = 8 << 20;
/// How often a terminal hears of a workflow's progress.
const SETTLE_TIMEOUT: Duration = Duration::from_millis(200);

pub(super) struct Server {
    engine: Engine,
    follower: Arc<Follower>,
    store: Arc<MirroredStore>,
    about: About,
}

impl Server {
    pub(super) fn new(
        engine: Engine,
        follower: Arc<Follower>,
        store: Arc<MirroredStore>,
        about: About,
    ) -> Arc<Self> {
        Arc::new(Self { engine, follower, store, about })
    }

    pub(super) async fn accept(self: Arc<Self>, listener: UnixListener) {
        let mut connections = Connections::private(listener);
        loop {
            let (stream, slot) = connections.accept().await;
            tokio::spawn(self.clone().converse(stream, slot));
        }
    }

    /// Reading the log blocks, and so does a command that is slow to take an export. So the
    /// answer is written from a thread of its own.
    async fn converse(self: Arc<Self>, mut stream: UnixStream, slot: Slot) -> io::Result<()> {
        let mut line = Vec::new();
        let mut reader = BufReader::new((&mut stream).take(MAX_ASK_BYTES + 1));
        slot.receive(reader.read_until(b'\n', &mut line)).await?;
        let stream = stream.into_std()?;
        stream.set_nonblocking(false)?;
        let runtime = tokio::runtime::Handle::current();
        let answer = move || {
            let mut stream = BufWriter::new(stream);
            let mut send = |frame: Frame| writeln!(stream, "{}", json!(frame));
            let ask = read(&line);
            let end = ask.and_then(|ask| {
                runtime.block_on(self.answer(ask, &mut |part| send(Frame::Part(part))))
            });
            send(Frame::End(end))?;
            stream.flush()
        };
        spawn_blocking(answer).await?
    }

    async fn answer(
        &self,
        ask: Ask,
        send: &mut dyn FnMut(Value) -> io::Result<()>,
    ) -> Result<Value, Problem> {
        let (engine, log) = (&self.engine, self.engine.log());
        Ok(match ask {
            Ask::About => json!(self.about),
            Ask::Submit { arrival, idempotency_key } => {
                json!(engine.submit(arrival, Some(idempotency_key)).await?.workflow)
            }
            Ask::Settle(workflow) => json!(engine.settle(workflow, SETTLE_TIMEOUT).await?),
            Ask::View(workflow) => json!(engine.view(workflow).await?),
            Ask::Form(answer) => json!(engine.form(answer).await?),
            Ask::List => json!(self.follower.read(|board| Listing {
                rows: board.items(engine.policy()).collect(),
                damaged: board.troubles(),
            })?),
            Ask::Find(given) => self.follower.read(|board| {
                json!(Vec::from_iter(board.ids().filter(|id| id.answers_to(&given)).take(2)))
            })?,
            Ask::Export(only) => {
                if only.is_some_and(|workflow| log.head(workflow).is_ok_and(|it| it.is_none())) {
                    return Err(Problem::Refused(Refusal::NoSuchWorkflow));
                }
                let damaged = export::write(log, only, |line| {
                    send(line).map_err(|error| Problem::Failed(error.to_string()))
                })?;
                damaged.iter().map(ToString::to_string).collect()
            }
            Ask::Verify => {
                self.store.check()?;
                let mut audit = log.audit(tollgate_workflows::index_entries)?;
                audit.problems.extend(self.store.health().trouble);
                json!(audit)
            }
            Ask::Health => json!(self.store.health()),
            Ask::Backup => json!(self.store.back_up(|part| {
                let sent = send(BASE64_STANDARD.encode(part).into());
                sent.map_err(|error| Problem::Failed(error.to_string()))
            })?),
        })
    }
}

fn read(line: &[u8]) -> Result<Ask, Problem> {
    if line.len() as u64 > MAX_ASK_BYTES {
        let why = format!("This command is over the limit of {MAX_ASK_BYTES} bytes.");
        return Err(Problem::Failed(why));
    }
    serde_json::from_slice(line).map_err(|error| {
        Problem::Failed(format!("The running Tollgate cannot read this command: {error}"))
    })
}
