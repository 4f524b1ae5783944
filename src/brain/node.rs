use std::{convert::Infallible, time::Duration};

use anyhow::{Context, Result, bail};
use futures::{StreamExt, stream};
use r2r::{
    ActionServerGoalRequest, ServiceRequest, WrappedServiceTypeSupport,
    autonomous_ai::{
        action::Ask,
        msg,
        srv::{
            Capture, GetSecondsSinceLastRequest, GetVariable, Lease, ListModels, Move, ResetMemory,
            Send, SetVariable,
        },
    },
    std_msgs::msg as std_msgs,
    std_srvs::srv::Trigger,
};
use tokio::{
    sync::{Mutex, broadcast, mpsc, watch},
    time::{Instant, MissedTickBehavior, interval, sleep, timeout},
};
use tracing::{error, info, warn};

use super::{
    Brain,
    inbox::{Answer, IfBusy, Ticket, Unfinished},
    robot::{Activity, Robot},
};
use crate::{
    body::{Body, Command, LeaseId, Outcome, Renewal},
    config::brain::BrainSettings,
    memory::{Memory, Origin, Spent},
    ros::{
        self, CAMERA_PROBLEM_TOPIC, CAPTURE_SERVICE, Client, Misconfigured, Node, Publisher,
        Started,
        motion_messages::{self, ACQUIRE, BODY_TOPIC, LEASE_SERVICE, MOVE_SERVICE, RELEASE, RENEW},
        qos, respond,
    },
    text,
};

/// A node whose heartbeat is older than this is gone.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(3);
const LEASE_PATIENCE: Duration = Duration::from_secs(1);
const CAPTURE_PATIENCE: Duration = Duration::from_secs(11);
/// More than the inbox takes, so that a refusal never waits behind those that it took.
const CONCURRENT_CALLS: usize = 512;
/// A client's default queue holds ten answers, so a whole burst's must not arrive together.
const ANSWER_SPACING: Duration = Duration::from_millis(4);
const MAX_LOG_BYTES: usize = 2000;
const NO_MOTION: &str = "The motion node does not answer, so the robot cannot move. Start it.";
const NO_PERCEPTION: &str = "The perception node does not answer. Start it.";

type RosBrain = Brain<RosRobot>;

pub async fn run(
    Started { node, settings, data_dir, shutdown }: Started<BrainSettings>,
) -> Result<()> {
    let memory = Memory::open(&data_dir).context(Misconfigured)?;
    let brain = Brain::new(RosRobot::new(&node).await?, settings, memory, &data_dir)?;
    let endpoint = brain.models.endpoint(&brain.settings().model.endpoint);
    info!(
        "Using the {} model {} at {}.",
        endpoint.provider.facts().name,
        endpoint.model,
        endpoint.api
    );

    let interface = async {
        tokio::try_join!(
            watch_body(&node, &brain),
            serve_requests(&node, &brain),
            serve_input(&node, &brain),
            serve_asks(&node, &brain),
            serve_controls(&node, &brain),
        )
    };
    let ending = async {
        shutdown.cancelled().await;
        brain.cancel("brain is shutting down.");
        let _ = timeout(Duration::from_secs(2), brain.wait_until(|inbox| !inbox.is_busy())).await;
        // For the last answers to get out.
        sleep(Duration::from_millis(100)).await;
    };
    tokio::select! {
        result = interface => result.map(drop),
        never = brain.serve() => match never {},
        never = brain.compact_when_due() => match never {},
        () = ending => Ok(()),
    }
}

/// Handles the items of a queue side by side, starting each in the order that they came.
async fn handle_each<T, F: Future<Output = ()>>(
    mut queue: mpsc::Receiver<T>,
    handle: impl FnMut(T) -> F,
) -> Result<Infallible> {
    stream::poll_fn(|context| queue.poll_recv(context))
        .for_each_concurrent(CONCURRENT_CALLS, handle)
        .await;
    bail!("The ROS thread has stopped")
}

async fn serve<T>(
    node: &Node,
    name: &str,
    answer: impl AsyncFn(T::Request) -> T::Response,
) -> Result<Infallible>
where
    T: WrappedServiceTypeSupport + 'static,
{
    handle_each(node.service::<T>(name).await?, async |request: ServiceRequest<T>| {
        let response = answer(request.message.clone()).await;
        respond(request, response);
    })
    .await
}

async fn watch_body(node: &Node, brain: &RosBrain) -> Result<Infallible> {
    let bodies = node.messages::<msg::Body>(BODY_TOPIC, qos::latched(10)).await?;
    handle_each(bodies, async |body: msg::Body| {
        let is_estopped = body.estopped;
        let before = brain.robot.body.send_replace(Some((body.into(), Instant::now())));
        if is_estopped && before.is_some_and(|(before, _)| !before.estopped) {
            brain.cancel("The emergency stop was pressed.");
        }
    })
    .await
}

async fn serve_requests(node: &Node, brain: &RosBrain) -> Result<()> {
    let mut pace = interval(ANSWER_SPACING);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let pace = Mutex::new(pace);
    let send = async |Send::Request { text, fail_if_busy }, origin| {
        let if_busy = if fail_if_busy { IfBusy::Refuse } else { IfBusy::Wait };
        let Ask::Result { success, reply, error, outcome } =
            result(answer(brain.submit(&text, origin, if_busy)).await);
        pace.lock().await.tick().await;
        Send::Response { success, reply, error, outcome }
    };
    tokio::try_join!(
        serve::<Send::Service>(node, "brain/send", async |request| send(request, Origin::Person)
            .await),
        serve::<Send::Service>(node, "_internal/brain/impulse", async |request| send(
            request,
            Origin::Robot
        )
        .await),
    )
    .map(drop)
}

async fn serve_input(node: &Node, brain: &RosBrain) -> Result<Infallible> {
    handle_each(
        node.messages("brain/input", qos::reliable(256)).await?,
        async |std_msgs::String { data }| {
            if let Err(refusal) = brain.submit(&data, Origin::Person, IfBusy::Wait) {
                brain.robot.report(
                    Activity::Error,
                    &format!("Refused a message on brain/input: {refusal}"),
                );
            }
        },
    )
    .await
}

async fn serve_asks(node: &Node, brain: &RosBrain) -> Result<Infallible> {
    handle_each(node.action::<Ask::Action>("brain/ask").await?, async |request| {
        if let Err(failure) = ask(node, brain, request).await {
            warn!("Could not answer a goal on brain/ask: {failure:#}");
        }
    })
    .await
}

async fn ask(
    node: &Node,
    brain: &RosBrain,
    request: ActionServerGoalRequest<Ask::Action>,
) -> Result<()> {
    let (mut goal, mut cancels) = request.accept()?;
    let mut activities = brain.robot.feedback.subscribe();
    let ticket = brain.submit(&goal.goal.text, Origin::Person, IfBusy::Wait);
    let id = ticket.as_ref().ok().map(|ticket| ticket.id);
    let mut answered = std::pin::pin!(answer(ticket));
    let mut is_cancelled = false;
    let answer = loop {
        tokio::select! {
            biased;
            Some(cancel) = cancels.next() => {
                cancel.accept();
                node.wake();
                is_cancelled = true;
                id.inspect(|&id| brain.with_inbox(|inbox| inbox.withdraw(id)));
            }
            Ok(activity) = activities.recv() => goal.publish_feedback(Ask::Feedback { activity })?,
            answer = &mut answered => break answer,
        }
    };
    if is_cancelled {
        // r2r moves the goal to its cancelling state on the spinning thread.
        node.spin_once_more().await?;
        Ok(goal.cancel(result(answer))?)
    } else if answer.ending.is_ok() {
        Ok(goal.succeed(result(answer))?)
    } else {
        Ok(goal.abort(result(answer))?)
    }
}

async fn answer(ticket: Result<Ticket, Unfinished>) -> Answer {
    let unfinished = |why| Answer { reply: String::new(), ending: Err(why) };
    match ticket {
        Ok(ticket) => ticket
            .answer
            .await
            .unwrap_or(unfinished(Unfinished::Cancelled("brain is shutting down."))),
        Err(refusal) => unfinished(refusal),
    }
}

fn result(Answer { reply, ending }: Answer) -> Ask::Result {
    let outcome = match &ending {
        Ok(()) => Send::Response::DONE as u8,
        Err(Unfinished::Failed(_)) => Send::Response::FAILED as u8,
        Err(Unfinished::Cancelled(_)) => Send::Response::CANCELLED as u8,
        Err(Unfinished::Refused(_)) => Send::Response::REFUSED as u8,
        Err(Unfinished::Busy(_)) => Send::Response::BUSY as u8,
    };
    let (success, error) = verdict(ending);
    Ask::Result { success, reply: ros::string(&reply), error, outcome }
}

/// A response's `success`, and its error text.
fn verdict(result: Result<(), impl std::fmt::Display>) -> (bool, String) {
    (
        result.is_ok(),
        result.err().map(|error| ros::string(&format!("{error:#}"))).unwrap_or_default(),
    )
}

async fn serve_controls(node: &Node, brain: &RosBrain) -> Result<()> {
    tokio::try_join!(
        serve::<Trigger::Service>(node, "brain/cancel", async |_| {
            brain.cancel("brain/cancel was called.");
            Trigger::Response { success: true, message: "Cancelled.".into() }
        }),
        serve::<ResetMemory::Service>(node, "brain/reset_memory", async |request| {
            let (success, message) = verdict(brain.reset_memory(request.forget_soul).await);
            ResetMemory::Response { success, message }
        }),
        serve::<GetSecondsSinceLastRequest::Service>(
            node,
            "brain/get_seconds_since_last_request",
            async |_| {
                GetSecondsSinceLastRequest::Response {
                    seconds: brain.since_last_request().as_secs() as i64,
                }
            }
        ),
        serve::<GetVariable::Service>(node, "brain/get_variable", async |request| {
            let value = brain.variables.borrow().get(&request.name).map(ToString::to_string);
            GetVariable::Response { found: value.is_some(), value: value.unwrap_or_default() }
        }),
        serve::<SetVariable::Service>(
            node,
            "brain/set_variable",
            async |SetVariable::Request { name, value }| {
                let value = serde_json::from_str(&value).unwrap_or_else(|_| value.into());
                let (success, message) = verdict(brain.variables.borrow_mut().set(&name, value));
                SetVariable::Response { success, message }
            }
        ),
        serve::<ListModels::Service>(node, "brain/list_models", async |_| {
            let listed = async { brain.models.main(&brain.settings())?.list_models().await }.await;
            let names = listed.iter().flatten().map(|name| ros::string(name)).collect();
            let (success, error) = verdict(listed.map(drop));
            ListModels::Response { success, names, error }
        }),
        serve::<Trigger::Service>(node, "brain/get_last_prompt", async |_| {
            let message = brain.models.main.last_body();
            Trigger::Response { success: !message.is_empty(), message }
        }),
    )
    .map(drop)
}

struct RosRobot {
    node: Node,
    body: watch::Sender<Option<(Body, Instant)>>,
    camera_problem: watch::Receiver<Option<(String, Instant)>>,
    capture: Client<Capture::Service>,
    lease: Client<Lease::Service>,
    moves: Client<Move::Service>,
    activity: Publisher<msg::Activity>,
    feedback: broadcast::Sender<msg::Activity>,
    request: Publisher<std_msgs::String>,
    speech: Publisher<std_msgs::String>,
    emotion: Publisher<std_msgs::String>,
    usage: Publisher<msg::Usage>,
}

impl RosRobot {
    async fn new(node: &Node) -> Result<Self> {
        let (problems, camera_problem) = watch::channel(None);
        let on_problem = move |std_msgs::String { data }| {
            drop(problems.send_replace(Some((data, Instant::now()))))
        };
        node.subscribe(CAMERA_PROBLEM_TOPIC, qos::latched(1), on_problem).await?;
        Ok(Self {
            node: node.clone(),
            body: watch::Sender::default(),
            camera_problem,
            capture: node.client(CAPTURE_SERVICE).await?,
            lease: node.client(LEASE_SERVICE).await?,
            moves: node.client(MOVE_SERVICE).await?,
            activity: node.publisher("brain/activity", qos::latched(200)).await?,
            feedback: broadcast::Sender::new(256),
            request: node.publisher("brain/request", qos::reliable(256)).await?,
            speech: node.publisher("brain/speech", qos::reliable(256)).await?,
            emotion: node.publisher("brain/emotion", qos::latched(1)).await?,
            usage: node.publisher("brain/usage", qos::latched(1)).await?,
        })
    }

    async fn call_lease(&self, operation: u8, lease: u64) -> Result<(LeaseId, Renewal), String> {
        let response = self.lease.call(&Lease::Request { operation, lease }, LEASE_PATIENCE).await;
        motion_messages::held(response.map_err(|_| NO_MOTION)?)
    }
}

fn alive<T: Clone>(heartbeat: &Option<(T, Instant)>) -> Option<T> {
    heartbeat
        .as_ref()
        .filter(|(_, at)| at.elapsed() < HEARTBEAT_TIMEOUT)
        .map(|(value, _)| value.clone())
}

impl Robot for RosRobot {
    async fn discover(&self) {
        let found = async {
            drop(self.body.subscribe().wait_for(Option::is_some).await);
            drop(self.camera_problem.clone().wait_for(Option::is_some).await);
        };
        // A robot may have neither node.
        let _ = timeout(ros::DISCOVERY * 2, found).await;
    }

    fn body(&self) -> Option<Body> {
        alive(&self.body.borrow())
    }

    async fn capture(&self, max_age: Duration) -> Result<Vec<u8>, String> {
        let problem = alive(&self.camera_problem.borrow()).ok_or(NO_PERCEPTION)?;
        if !problem.is_empty() {
            return Err(problem);
        }
        let request = Capture::Request { max_age: max_age.as_secs_f64() };
        let mut heartbeats = self.camera_problem.clone();
        let gone = async {
            while let Ok(Ok(())) = timeout(HEARTBEAT_TIMEOUT, heartbeats.changed()).await {}
        };
        let response = tokio::select! {
            response = self.capture.call(&request, CAPTURE_PATIENCE) => response.ok(),
            () = gone => None,
        };
        let Capture::Response { jpeg, error } = response.ok_or(NO_PERCEPTION)?;
        if error.is_empty() { Ok(jpeg) } else { Err(error) }
    }

    async fn acquire(&self) -> Result<LeaseId, String> {
        Ok(self.call_lease(ACQUIRE, 0).await?.0)
    }

    async fn renew(&self, lease: LeaseId) -> Result<Renewal, String> {
        Ok(self.call_lease(RENEW, lease.get()).await?.1)
    }

    fn release(&self, lease: LeaseId) {
        self.lease.notify(&Lease::Request { operation: RELEASE, lease: lease.get() });
    }

    async fn command(&self, lease: LeaseId, command: Command, patience: Duration) -> Outcome {
        let response =
            self.moves.call(&motion_messages::move_request(lease, command), patience).await;
        motion_messages::outcome(response.map_err(|_| NO_MOTION)?)
    }

    async fn sleep(&self, duration: Duration) {
        self.node.clock.sleep(duration).await;
    }

    fn report(&self, activity: Activity, text: &str) {
        let (kind, topic) = match activity {
            Activity::Request => (msg::Activity::REQUEST as u8, Some(&self.request)),
            Activity::Speech => (msg::Activity::SPEECH as u8, Some(&self.speech)),
            Activity::Emotion => (msg::Activity::EMOTION as u8, Some(&self.emotion)),
            Activity::Thought => (msg::Activity::THOUGHT as u8, None),
            Activity::Note => (msg::Activity::NOTE as u8, None),
            Activity::Goal => (msg::Activity::GOAL as u8, None),
            Activity::Script => (msg::Activity::SCRIPT as u8, None),
            Activity::Output => (msg::Activity::OUTPUT as u8, None),
            Activity::Look => (msg::Activity::LOOK as u8, None),
            Activity::Error => (msg::Activity::ERROR as u8, None),
            Activity::Event => (msg::Activity::EVENT as u8, None),
        };
        let message =
            msg::Activity { stamp: self.node.clock.stamp(), kind, text: ros::string(text) };
        if let Some(topic) = topic {
            topic.send(&std_msgs::String { data: message.text.clone() });
        }
        self.activity.send(&message);
        // This fails only when no goal on brain/ask is listening.
        let _ = self.feedback.send(message);

        let line = text::cut(text, MAX_LOG_BYTES);
        match activity {
            Activity::Error => error!("{line}"),
            Activity::Event => info!("{line}"),
            _ => info!("{activity:?}: {line}"),
        }
    }

    fn report_usage(
        &self,
        request_tokens: u64,
        Spent { day_tokens, hour_own_calls, day_own_calls }: Spent,
    ) {
        self.usage.send(&msg::Usage { request_tokens, day_tokens, hour_own_calls, day_own_calls });
    }
}
