//! The simulated adapters: what the world does for each call of each port.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tollgate_actors::{AdapterConfig, Adapters};
use tollgate_workflows::effect::*;

use crate::people::repo;
use crate::world::{Process, World};

/// How many calls each port takes at once.
pub(crate) const SLOTS: usize = 2;
const TIMEOUT: Duration = Duration::from_secs(20);

/// What is behind one port, as one process sees it.
struct Outside {
    process: Process,
    port: Port,
}

pub(crate) fn adapters(process: &Process) -> Adapters {
    fn config<C>(process: &Process, port: Port) -> AdapterConfig<C>
    where
        Outside: Adapter<C>,
    {
        let adapter = Arc::new(Outside { process: process.clone(), port });
        let concurrency = if process.world().watched.is_some() { 64 } else { SLOTS };
        AdapterConfig { name: "It".into(), adapter, concurrency, timeout: TIMEOUT }
    }
    Adapters {
        chat: Some(config(process, Port::Chat)),
        forges: [(repo().forge, config(process, Port::Forge(repo().forge)))].into(),
        model: Some(config(process, Port::Model)),
        workspace: Some(config(process, Port::Workspace)),
        sandbox: Some(config(process, Port::Sandbox)),
        tracker: Some(config(process, Port::Tracker)),
        pages: Some(config(process, Port::Pages)),
        ..Adapters::default()
    }
}

#[async_trait]
impl Health for Outside {
    fn part(&self) -> Option<&'static str> {
        match self.port {
            Port::Chat => Some("chat"),
            Port::Model => Some("model"),
            Port::Forge(_) => Some("forge"),
            _ => None,
        }
    }

    async fn ping(&self) -> Fallible<()> {
        self.process.world().outage(self.port).map_or(Ok(()), Err)
    }
}

/// What the world does for a call of the type `C`.
type Handler<C, T = <C as Call>::Output> = fn(&mut World, &C, &Job) -> T;

/// Implements a port. Each line has a method, its look-up if it has one, its call and its
/// [`Handler`]. The handlers under `fallible` give a result, and the others the call's output.
macro_rules! simulate {
    ($port:ident -> $result:ident {
        $($method:ident $(/ $find:ident)? ($call:ident) => $handler:expr,)*
    } $(fallible {
        $($f_method:ident($f_call:ident) => $f_handler:expr,)*
    })?) => {
        #[async_trait]
        impl $port for Outside {
            $(
                async fn $method(&self, call: &$call, attempt: &Attempt) -> $result<<$call as Call>::Output> {
                    let handler: Handler<$call> = $handler;
                    let act = |world: &mut World| Ok(handler(world, call, &attempt.job));
                    simulate!(@ $result self.process.perform(attempt, act).await)
                }

                $(async fn $find(&self, _: &$call, attempt: &Attempt) -> Fallible<Option<<$call as Call>::Output>> {
                    self.process.find(&attempt.job).await
                })?
            )*
            $($(
                async fn $f_method(&self, call: &$f_call, attempt: &Attempt) -> $result<<$f_call as Call>::Output> {
                    let handler: Handler<$f_call, _> = $f_handler;
                    let act = |world: &mut World| handler(world, call, &attempt.job);
                    simulate!(@ $result self.process.perform(attempt, act).await)
                }
            )*)?
        }
    };
    (@ Outcome $outcome:expr) => { $outcome };
    (@ Fallible $outcome:expr) => { $outcome.result };
}

fn unused<C: Debug, T>(_: &mut World, call: &C, _: &Job) -> T {
    panic!("nothing here asks for {call:?}")
}

simulate!(Chat -> Fallible {
    post_card / find_card(PostCard) => World::post_card,
    post_qr_code / find_qr_code(PostQrCode) => |world, _, _| world.count("QR code"),
    edit_card(EditCard) => World::edit_card,
    react(React) => World::react,
    read_thread(ReadThread) => World::read_thread,
    read_message(ReadMessage) => |_, _, _| Some(ThreadMessage::default()),
    show_status(ShowStatus) => |world, call, job| world.note_shown(&job.marker, &call.text, true),
});

simulate!(Forge -> Fallible {
    read_glossary(ReadGlossary) => |_, _, _| None,
    find_similar(FindSimilar) => World::find_similar,
    read_issue(ReadIssue) => |world, call, _| TypedIssue { issue: world.issue_now(call.number), issue_type: Some("Bug".into()) },
    request_review(RequestReview) => World::request_review,
    read_history(ReadHistory) => World::read_history,
    look_again(LookAgain) => World::look_again,
    acknowledge(Acknowledge) => |_, _, _| (),
    close_issue(CloseIssue) => World::close_issue,
    label(Label) => World::label,
    read_pull(ReadPull) => World::read_pull,
    view_pull(ViewPull) => World::view_pull,
    set_status(SetStatus) => World::set_status,
    update_pull(UpdatePull) => World::update_pull,
    find_overlaps(FindOverlaps) => |_, _, _| Vec::new(),
    may_ci_run(MayCiRun) => World::may_ci_run,
    read_ci_run(ReadCiRun) => World::read_ci_run,
    find_ci_run(FindCiRun) => World::find_ci_run,
    create_issue / find_issue(CreateIssue) => World::create_issue,
    relate / find_relation(Relate) => World::relate,
    open_pull / find_pull(OpenPull) => World::open_pull,
    comment / find_comment(Comment) => World::comment,
    reply / find_reply(ReplyInThread) => World::reply_in_thread,
    post_issue_card / find_issue_card(PostIssueCard) => unused,
    edit_issue_card(EditIssueCard) => unused,
    update_index(UpdateIndex) => unused,
    list(List) => unused,
} fallible {
    dispatch_ci(DispatchCi) => World::dispatch_ci,
});

simulate!(Model -> Outcome {
    ask(AskModel) => World::ask,
    converse(Converse) => World::converse,
});

simulate!(Workspace -> Fallible {
    prepare(Prepare) => |world, call, job| PreparedWorktree { worktree: world.prepare(call, job), conventions: Default::default() },
    detect_commands(DetectCommands) => World::detect_commands,
    push(Push) => World::push,
    sync(SyncBranch) => World::sync,
    remove(RemoveWorktree) => World::remove,
    check_out(CheckOut) => World::check_out,
    count_lines(CountLines) => World::count_lines,
    remove_all(RemoveWorktrees) => World::remove_all,
    search_code(SearchCode) => World::search_code,
    read_file(ReadFile) => World::read_file,
    find_code(FindCode) => |_, _, _| Vec::new(),
    read_instructions(ReadInstructions) => World::read_instructions,
    read_surroundings(ReadSurroundings) => unused,
    resolve_ref(ResolveRef) => World::resolve_ref,
    refresh_clone(RefreshClone) => unused,
    list_worktrees(ListWorktrees) => unused,
    list_files(ListFiles) => unused,
    find_tag(FindTag) => unused,
});

simulate!(Sandbox -> Outcome {
    set_up(SetUp) => World::set_up,
    run_checks(RunChecks) => World::run_checks,
    try_tests(TryTests) => World::try_tests,
    write_plan(WritePlan) => World::write_plan,
    write_code(WriteCode) => World::write_code,
    run_prompt(RunPrompt) => World::judge,
} fallible {
    run_script(RunScript) => World::run_script,
});

simulate!(Tracker -> Fallible {
    add_todo / find_todo(AddTodo) => World::add_todo,
    complete_todo(CompleteTodo) => World::complete_todo,
});

simulate!(Pages -> Fallible {
    read_page(ReadPage) => World::read_page,
    search_pages(SearchPages) => unused,
});
