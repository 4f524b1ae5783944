use std::{
    cell::{Cell, RefCell},
    sync::Arc,
    time::Duration,
};

use lease::{Hold, Mover};
use memory::Spent;
use protocol::{
    Answer, Refusal, Tokens,
    brain::Form,
    commands::{BridgeCall, Entry},
    drives::DriveState,
    movement::{
        AnimationInfo, Body, Calibration, Command, Done, JointRange, LeaseId, Mandate, Renewal,
    },
    navigation::NavigatorState,
    requests::{Request, Unanswered},
    sight::{FinderState, Picture, Snapshot},
};
use script::{Call, Host};
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use crate::{
    brain::{Brain, Ticket, now},
    caller::{Caller, Terms},
    calls::{Session, Speaker},
    causes::{Clocks, Senses},
    messenger,
    mind::{Chore, Event, Performed, Progress, ScriptReport, Stepped},
    robot::{Activity, Bridge, Robot},
    secretary::Secretary,
};

pub const JOB: Caller =
    Caller::Job(Terms { is_grounded: false, interrupts: false, is_owners_code: false });

pub fn body() -> Body {
    Body {
        estopped: false,
        last_stop: 0,
        topics: Vec::new(),
        problem: String::new(),
        has_base: true,
        can_arc: true,
        can_strafe: false,
        min_turn_radius: 0.0,
        width: 0.36,
        has_gimbal: true,
        has_lights: true,
        calibration: Calibration {
            full_speed: 200.0,
            low_speed: 75.0,
            suggested_speed: 100.0,
            full_degrees_per_second: 90.0,
            low_degrees_per_second: 30.0,
            cm_per_second: 20.0,
        },
        joints: vec![JointRange {
            slides: false,
            name: "neck".into(),
            min: -1.0,
            max: 1.0,
            positive: "positive looks left".into(),
        }],
        animations: vec![AnimationInfo {
            name: "wave".into(),
            description: "Wave.".into(),
            emotion: String::new(),
        }],
    }
}

/// Answers a request by its name, in the place of `perception`, with a finder, and of `navigator`.
type Eyes = fn(&str, Value) -> Result<Value, &'static str>;

/// It has a base, a lamp that it may switch unasked, and a door.
pub struct Fake {
    started: Instant,
    body: RefCell<Body>,
    mandate: Cell<Mandate>,
    pub eyes: Cell<Option<Eyes>>,
    pub halts: Cell<usize>,
    pub reports: RefCell<Vec<(Activity, String)>>,
}

impl Mover for Fake {
    async fn acquire(&self, mandate: Mandate) -> Result<LeaseId, Refusal> {
        self.mandate.set(mandate);
        Ok(LeaseId::MIN)
    }

    async fn renew(&self, _: LeaseId) -> Result<Renewal, Refusal> {
        std::future::pending().await
    }

    fn release(&self, _: LeaseId) {}

    fn halt(&self) {
        self.halts.update(|halts| halts + 1);
    }

    async fn command(&self, _: LeaseId, _: Command) -> Result<Done, Refusal> {
        self.mandate.get().may_travel().then(Done::default).ok_or("It must stay.".into())
    }

    async fn sleep(&self, duration: Duration) {
        sleep(duration).await;
    }
}

impl Robot for Fake {
    type Mover = Self;

    fn clocks(&self) -> Clocks {
        let steady = self.started.elapsed();
        let wall = jiff::Timestamp::from_second(steady.as_secs() as i64).unwrap();
        Clocks { wall: wall.to_zoned_datetime(jiff::tz::TimeZone::UTC), steady }
    }

    async fn discover(&self) {}

    fn body(&self) -> Option<Body> {
        Some(self.body.borrow().clone())
    }

    fn gone(&self) -> impl Iterator<Item = &'static str> {
        std::iter::empty()
    }

    fn drives(&self) -> Option<DriveState> {
        None
    }

    fn is_someone_speaking(&self) -> bool {
        false
    }

    fn has_camera(&self) -> bool {
        false
    }

    fn senses(&self) -> Senses {
        Senses::default()
    }

    fn finder(&self) -> FinderState {
        FinderState { is_there: self.eyes.get().is_some(), has_new_views: false }
    }

    async fn capture(&self, _: Picture, _: Duration) -> Result<Snapshot, Refusal> {
        Err("There is no camera.".into())
    }

    async fn ask<R: Request>(&self, request: R) -> Result<R::Answer, Unanswered> {
        let eyes = self.eyes.get().ok_or(Unanswered::Silence(R::NODE))?;
        let answer = eyes(R::NAME, json!(request)).map_err(|why| Unanswered::Refused(why.into()));
        Ok(serde_json::from_value(answer?).unwrap())
    }

    async fn ask_bridge<R: Request>(&self, request: R) -> Result<R::Answer, Unanswered> {
        let answer = match R::NAME {
            "RequireUnasked" if json!(request)["group"] == "lamp" => Value::Null,
            "LocateOnMap" => json!({"frame": "map", "x": 0.0, "y": 0.0, "yaw": 0.0}),
            _ => return Err(Unanswered::Silence(R::NODE)),
        };
        Ok(serde_json::from_value(answer).unwrap())
    }

    fn navigator(&self) -> Option<NavigatorState> {
        None
    }

    async fn ask_navigator<R: Request>(&self, request: R) -> Result<R::Answer, Unanswered> {
        self.ask(request).await
    }

    fn motion(&self) -> &Self {
        self
    }

    fn prepare_speech(&self, _: &str) {}

    async fn speak(&self, _: &str) {}

    async fn play(&self, _: Vec<u8>) {}

    fn hush(&self) {}

    fn bridge(&self) -> Bridge {
        let entry = |skill: &str| Entry {
            skill: skill.into(),
            command: "use".into(),
            enabled: true,
            ..Entry::default()
        };
        let mut bridge =
            Bridge { commands: ["lamp", "door"].map(entry).into(), ..Bridge::default() };
        bridge.state.can_navigate = true;
        bridge
    }

    async fn call(&self, _: BridgeCall, _: bool, _: impl FnMut(&str)) -> Answer {
        Ok(Value::Null)
    }

    fn report(&self, activity: Activity, text: &str) {
        self.reports.borrow_mut().push((activity, text.into()));
    }

    async fn forget(&self, _: &str) -> Result<(), Refusal> {
        Ok(())
    }

    fn report_usage(&self, _: Tokens, _: Spent) {}
}

pub struct Rig {
    pub brain: Brain<Fake>,
    _folder: tempfile::TempDir,
}

/// Runs `test` beside the jobs.
pub fn with_rig(mut parameters: Value, test: impl AsyncFnOnce(&Rig)) {
    parameters["model.base_url"] = "http://127.0.0.1:1".into();
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(async {
        let (folder, settings) =
            (tempfile::tempdir().unwrap(), Arc::new(testing::settings(parameters)));
        let (mandate, eyes, halts, reports) = Default::default();
        let robot =
            Fake { started: Instant::now(), body: body().into(), mandate, eyes, halts, reports };
        let brain =
            Brain::new(robot, watch::channel(Arc::clone(&settings)).1, &settings, folder.path());
        let rig = Rig { brain: brain.unwrap(), _folder: folder };
        rig.brain.notice_estop();
        rig.brain.tell(Event::Release);
        tokio::select! {
            biased;
            never = messenger::watch(&rig.brain) => match never {},
            never = Speaker(&rig.brain).run() => match never {},
            never = Secretary(&rig.brain).run() => match never {},
            () = async { rig.pass(1).await; test(&rig).await } => {}
        }
    });
}

impl Rig {
    pub async fn pass(&self, seconds: u64) {
        sleep(Duration::from_secs(seconds)).await;
    }

    pub async fn ask(&self, caller: Caller, text: &str) -> Ticket {
        self.pass(1).await;
        self.brain.submit(self.brain.request(caller, Form::Words, text.into(), now()))
    }

    /// A person's whole turn, in which the model calls one function.
    pub async fn have(&self, function: &str, arguments: Value) -> Value {
        self.ask(Caller::Person, "Please.").await;
        let value = self.call(function, arguments).await.unwrap();
        self.end_turn();
        value
    }

    pub fn set_estop(&self, is_on: bool) {
        let mut body = self.brain.robot.body.borrow_mut();
        (body.estopped, body.last_stop) = (is_on, body.last_stop + u32::from(is_on));
        drop(body);
        self.brain.notice_estop();
    }

    pub fn set_variable(&self, name: &str, value: impl Into<Value>) {
        self.brain.change_variables(|variables| variables.set(name, value.into())).unwrap();
    }

    pub fn is_busy(&self) -> bool {
        self.brain.state().busy
    }

    pub fn say(&self, sentence: &str) {
        self.brain.tell(Event::Reached(Progress::Speaking));
        self.brain.tell(Event::Spoke(sentence.into()));
    }

    /// As a script of the running turn.
    pub async fn call(&self, function: &str, arguments: Value) -> Answer {
        let (brain, rights) = (&self.brain, self.brain.mind().rights().unwrap());
        brain.tell(Event::Reached(Progress::Acting));
        if brain.mind().is_interrupted() {
            return Err("It was interrupted.".into());
        }
        let hold = Hold::new(&brain.robot, rights.reach.mandate.unwrap_or_default());
        let call = Call::parse(function, arguments.as_array().unwrap())?;
        Session::new(brain, &hold, rights).call(call, Duration::MAX).await
    }

    pub async fn drives(&self) -> bool {
        self.call("Movement.drive", json!([50])).await.is_ok()
    }

    fn take_chore(&self) -> Option<Chore> {
        futures::FutureExt::now_or_never(self.brain.next_chore()).map(|(chore, _)| chore)
    }

    pub fn fail_turn(&self) {
        let (brain, outcome) = (&self.brain, Err(anyhow::anyhow!("The model is down.").into()));
        self.take_chore().expect("no turn is running");
        brain.tell(Event::Stepped(Stepped { has_replied: false, outcome }));
        self.take_chore();
        brain.tell(Event::Finished);
    }

    /// Ends the running turn, and returns the words or the script that it was for.
    pub fn end_turn(&self) -> String {
        let brain = &self.brain;
        match self.take_chore().expect("no turn is running") {
            Chore::Step(step) => {
                let is_interrupted = brain.mind().is_interrupted();
                brain.tell(Event::Stepped(Stepped {
                    has_replied: true,
                    outcome: Ok(Performed::default()),
                }));
                if !is_interrupted {
                    assert_eq!(self.take_chore(), Some(Chore::Finish(None)));
                    brain.tell(Event::Finished);
                }
                step.heard.join(" ")
            }
            Chore::Script(source, _) => {
                let (told, output, error, has_moved) = Default::default();
                brain.tell(Event::RanScript(Some(ScriptReport { told, output, error, has_moved })));
                source
            }
            other => unreachable!("{other:?}"),
        }
    }
}
