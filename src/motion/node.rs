use std::{cell::RefCell, collections::BTreeMap, convert::Infallible, rc::Rc, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use futures::future::try_join_all;
use glam::{DVec2, DVec3};
use r2r::{
    ServiceRequest,
    autonomous_ai::{
        msg::{self, JointWish},
        srv::{Lease, Move},
    },
    geometry_msgs,
    nav_msgs::msg::Odometry,
    sensor_msgs::msg::{JointState, LaserScan},
    std_msgs::msg::{self as std_msgs, Bool, ColorRGBA},
    std_srvs::srv::Trigger,
};
use tokio::{
    sync::{Notify, mpsc},
    task::spawn_blocking,
    time::{Instant, MissedTickBehavior, interval, sleep},
};
use tracing::{error, info, warn};

use super::{
    Monotonic, Now,
    base::{Connection, Pose, Scan},
    control::{Control, Reflex},
    joints::{JointCommand, animations::Animations, urdf},
    latch::{Latches, Seen},
};
use crate::{
    body::{Body, LeaseId, Renewal},
    config::motion::{MotionSettings, SensorSettings},
    frames::Link,
    ros::{
        self, ControllerOutput, Misconfigured, Node, Publisher, Started, VelocityOutput,
        motion_messages::{self, ACQUIRE, BODY_TOPIC, LEASE_SERVICE, MOVE_SERVICE, RELEASE, RENEW},
        qos, respond,
    },
};

const TICK: Duration = Duration::from_millis(20);
const GRAPH_POLL: Duration = Duration::from_millis(100);
const HEARTBEAT: Duration = Duration::from_millis(500);
/// How long after start a base that is only now discovered may still be running on from before.
const LATE_BASE: Duration = Duration::from_secs(10);
const FAREWELL: Duration = Duration::from_millis(200);

pub async fn run(
    Started { node, mut settings, data_dir, shutdown }: Started<MotionSettings>,
) -> Result<()> {
    let initial = settings.borrow().clone();
    let latches = Latches::new(&data_dir);
    let mut control =
        Control::new(initial.clone(), Animations::load(&initial).context(Misconfigured)?);
    control.base.sensors.seen = latches.seen().unwrap_or_else(|failure| {
        warn!("{failure:#}. Until then, a lidar and odometry are required.");
        Seen { lidar: true, odometry: true }
    });
    let motion = Motion::new(node, control, latches).await?;

    let follow_settings = async {
        while settings.changed().await.is_ok() {
            motion.control.borrow_mut().settings = settings.borrow().clone();
        }
        anyhow::Ok(())
    };
    let work = async {
        tokio::try_join!(
            motion.serve_estop(),
            motion.serve_scripts(),
            motion.read_sensors(&initial),
            motion.watch_outputs(),
            motion.watch_sensors(&initial),
            follow_settings,
        )
    };
    let result = shutdown.run_until_cancelled(work).await.transpose();
    motion.farewell().await;
    result.map(drop)
}

/// A sensor's message, on its way from the spinning thread to the control.
type Reading = Box<dyn FnOnce(&Motion, Now) + Send>;

struct Motion {
    node: Node,
    started: Instant,
    simulated: RefCell<Monotonic>,
    control: RefCell<Control>,
    latches: Latches,
    button_pressed: Notify,
    waiting: RefCell<Option<ServiceRequest<Move::Service>>>,
    wheels: Option<VelocityOutput>,
    controllers: BTreeMap<String, ControllerOutput>,
    lights: Option<Publisher<ColorRGBA>>,
    lock: Publisher<Bool>,
    body: Publisher<msg::Body>,
    announced: RefCell<Option<(Body, Instant)>>,
    last_complaint: RefCell<String>,
}

impl Motion {
    async fn new(node: Node, control: Control, latches: Latches) -> Result<Rc<Self>> {
        let settings = control.settings.clone();
        let wheels = settings.base.topic.as_ref().filter(|_| settings.gait.is_none());
        let mut controllers = BTreeMap::new();
        for (name, controller) in &settings.controllers {
            controllers.insert(name.clone(), ControllerOutput::new(&node, controller).await?);
        }
        let motion = Self {
            started: Instant::now(),
            simulated: RefCell::default(),
            control: RefCell::new(control),
            latches,
            button_pressed: Notify::new(),
            waiting: RefCell::default(),
            wheels: wheels
                .map(|topic| VelocityOutput::new(&node, topic, settings.base.message))
                .transpose()?,
            controllers,
            lights: match &settings.lights_topic {
                Some(topic) => Some(node.publisher(topic, qos::latched(1)).await?),
                None => None,
            },
            lock: node.publisher("motion/estop_lock", qos::latched(1)).await?,
            body: node.publisher(BODY_TOPIC, qos::latched(1)).await?,
            announced: RefCell::default(),
            last_complaint: RefCell::default(),
            node,
        };
        if motion.latches.is_estopped() {
            motion.estop("latched from an earlier run");
        }
        Ok(Rc::new(motion))
    }

    fn now(&self) -> Now {
        let steady = self.started.elapsed();
        let simulated = self
            .node
            .clock
            .simulated_time()
            .map(|reading| self.simulated.borrow_mut().advance(reading));
        Now { steady, robot: simulated.unwrap_or(steady) }
    }

    fn tick(&self) {
        let mut control = self.control.borrow_mut();
        let effects = control.tick(self.now());
        if let Some((wheels, velocity)) = self.wheels.as_ref().zip(effects.velocity) {
            wheels.send(velocity.linear, velocity.angular, &control.settings.base.frame);
        }
        for (name, command) in effects.joints {
            match (self.controllers.get(&name), command) {
                (Some(output), JointCommand::Trajectory(trajectory)) => {
                    output.send_trajectory(trajectory.points)
                }
                (Some(output), JointCommand::Positions(positions)) => {
                    output.send_positions(positions)
                }
                (None, _) => {}
            }
        }
        if let Some((lights, [r, g, b, a])) = self.lights.as_ref().zip(effects.color) {
            lights.send(&ColorRGBA { r, g, b, a });
        }
        if let Some(outcome) = effects.outcome
            && let Some(request) = self.waiting.take()
        {
            respond(request, motion_messages::move_response(outcome));
        }
    }

    async fn farewell(&self) {
        let now = self.now();
        self.control.borrow_mut().stop("motion is shutting down.", now);
        self.control.borrow_mut().base.send_zeros(now);
        // Legs take longer than zeros do, to reach their standing pose.
        let is_unfinished = |elapsed| {
            elapsed < FAREWELL
                || (elapsed < FAREWELL * 15 && self.control.borrow().joints.is_playing())
        };
        while is_unfinished(self.now().steady - now.steady) {
            self.tick();
            sleep(TICK).await;
        }
    }

    async fn serve_scripts(&self) -> Result<Infallible> {
        let mut leases = self.node.service::<Lease::Service>(LEASE_SERVICE).await?;
        let mut moves = self.node.service::<Move::Service>(MOVE_SERVICE).await?;
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = ticks.tick() => self.tick(),
                Some(request) = leases.recv() => self.on_lease(request),
                Some(request) = moves.recv() => self.on_move(request),
            }
        }
    }

    fn on_lease(&self, request: ServiceRequest<Lease::Service>) {
        let Lease::Request { operation, lease } = request.message;
        let held = {
            let (mut control, now) = (self.control.borrow_mut(), self.now());
            match (operation, LeaseId::new(lease)) {
                (ACQUIRE, _) => {
                    let id = LeaseId::MIN.saturating_add(fastrand::u64(..));
                    control.acquire(id, now).map(|()| (id, Renewal::default()))
                }
                (RENEW, Some(id)) => control.renew(id, now).map(|renewal| (id, renewal)),
                (RELEASE, Some(id)) => {
                    control.release(id, now);
                    Err(String::new())
                }
                _ => Err("The request is malformed.".into()),
            }
        };
        if operation != RENEW {
            self.tick();
        }
        respond(request, motion_messages::lease_response(held));
    }

    fn on_move(&self, request: ServiceRequest<Move::Service>) {
        let accepted = (LeaseId::new(request.message.lease)
            .zip(motion_messages::command(&request.message)))
        .ok_or_else(|| "The command is malformed.".to_owned())
        .and_then(|(lease, command)| self.control.borrow_mut().accept(lease, command, self.now()));
        match accepted {
            Ok(()) => {
                self.waiting.replace(Some(request));
                self.tick();
            }
            Err(error) => respond(request, motion_messages::move_response(Err(error))),
        }
    }

    /// The robot stops before anything is logged or stored.
    fn estop(&self, cause: &str) {
        let was_estopped = self.control.borrow().is_estopped();
        self.control.borrow_mut().estop(self.now());
        self.tick();
        self.announce();
        if !was_estopped {
            warn!("Emergency stop ({cause}). To move again, call motion/release_estop.");
        }
    }

    async fn serve_estop(&self) -> Result<Infallible> {
        let mut stops = self.node.service::<Trigger::Service>("motion/estop").await?;
        let mut releases = self.node.service::<Trigger::Service>("motion/release_estop").await?;
        let answer =
            |request, success, message| respond(request, Trigger::Response { success, message });
        loop {
            tokio::select! {
                biased;
                Some(request) = stops.recv() => {
                    self.estop("motion/estop was called");
                    answer(request, true, self.store_estop().await);
                }
                () = self.button_pressed.notified() => {
                    self.estop("the button was pressed");
                    self.store_estop().await;
                }
                Some(request) = releases.recv() => match self.release_estop().await {
                    Ok(()) => answer(request, true, "Released.".into()),
                    Err(failure) => answer(request, false, format!("{failure:#}")),
                },
            }
        }
    }

    async fn store_estop(&self) -> String {
        match self.on_disk(Latches::engage).await {
            Ok(()) => "Stopped.".into(),
            Err(failure) => {
                let message =
                    format!("Stopped, but the stop would not outlast a restart: {failure:#}");
                error!("{message}");
                message
            }
        }
    }

    async fn release_estop(&self) -> Result<()> {
        self.control.borrow().may_release_estop(self.now()).map_err(|reason| anyhow!(reason))?;
        self.on_disk(Latches::release).await?;
        let released = self.control.borrow_mut().release_estop(self.now());
        if let Err(reason) = released {
            self.store_estop().await;
            bail!(reason);
        }
        self.announce();
        info!("The emergency stop is released.");
        Ok(())
    }

    /// Off this thread, because a slow disk must not hold up the control loop.
    async fn on_disk(
        &self,
        work: impl FnOnce(&Latches) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let latches = self.latches.clone();
        spawn_blocking(move || work(&latches)).await?
    }

    fn announce(&self) {
        let body = self.control.borrow().body();
        let mut announced = self.announced.borrow_mut();
        if announced.as_ref().is_none_or(|(last, at)| *last != body || at.elapsed() >= HEARTBEAT) {
            self.lock.send(&Bool { data: body.estopped });
            self.body.send(&body.clone().into());
            *announced = Some((body, Instant::now()));
        }
    }

    async fn watch_outputs(&self) -> Result<Infallible> {
        let (mut listeners, mut warned) = ((None, 0), Connection::Found);
        loop {
            if let Some(wheels) = &self.wheels {
                let connection = match (wheels.connect().await?, wheels.subscribers()) {
                    (false, _) => Connection::Ambiguous,
                    (true, 0) => Connection::Nobody,
                    (true, _) => Connection::Found,
                };
                let (mut control, now) = (self.control.borrow_mut(), self.now());
                control.base.connection = connection;

                let (message, count) =
                    std::mem::replace(&mut listeners, (wheels.message(), wheels.subscribers()));
                let before = if message == listeners.0 { count } else { 0 };
                if listeners.1 > before && (before == 0 || now.steady < LATE_BASE) {
                    control.base.send_zeros(now);
                }
                if now.steady > ros::DISCOVERY * 2
                    && std::mem::replace(&mut warned, connection) != connection
                    && let Some(Err(problem)) =
                        control.settings.base.topic.as_ref().map(|topic| connection.check(topic))
                {
                    warn!("{problem}");
                }
            }
            let connected = self.controllers.iter().filter(|(_, output)| output.is_connected());
            self.control.borrow_mut().joints.connected =
                connected.map(|(name, _)| name.clone()).collect();
            // Announced too early, the body would lack what has merely not been discovered yet.
            if self.control.borrow().is_whole() || self.started.elapsed() > ros::DISCOVERY {
                self.announce();
            }
            sleep(GRAPH_POLL).await;
        }
    }

    /// A sensor counts as seen once it is on the graph, so that one that never speaks is missed too.
    async fn watch_sensors(&self, settings: &MotionSettings) -> Result<()> {
        let is_found = async |sensor: &SensorSettings| match &sensor.topic {
            Some(topic) if !sensor.configured => {
                anyhow::Ok(!self.node.publishers(topic).await?.is_empty())
            }
            _ => Ok(false),
        };
        let mut stored = self.control.borrow().base.sensors.seen;
        while !(stored.lidar && stored.odometry) {
            let seen = Seen {
                lidar: stored.lidar || is_found(&settings.lidar.sensor).await?,
                odometry: stored.odometry || is_found(&settings.odometry).await?,
            };
            if std::mem::replace(&mut stored, seen) != seen {
                self.control.borrow_mut().base.sensors.seen = seen;
                if let Err(failure) = self.on_disk(move |latches| latches.remember(seen)).await {
                    warn!(
                        "After a restart, the robot will not know which sensors it has: {failure:#}"
                    );
                }
            }
            sleep(GRAPH_POLL).await;
        }
        Ok(())
    }

    async fn read_sensors(&self, settings: &MotionSettings) -> Result<()> {
        let (sender, mut readings) = mpsc::channel::<Reading>(1024);
        let node = &self.node;
        if let Some(topic) = &settings.odometry.topic {
            node.subscribe(topic, qos::sensor(), relay(&sender, Self::on_odometry)).await?;
        }
        if let Some(topic) = &settings.lidar.sensor.topic {
            node.subscribe(topic, qos::sensor(), relay(&sender, Self::on_scan)).await?;
            node.subscribe_to_frames(relay(&sender, Self::on_frames)).await?;
        }
        if !settings.controllers.is_empty() {
            if let Some(topic) = &settings.joint_states_topic {
                node.subscribe(topic, qos::sensor(), relay(&sender, Self::on_joint_states)).await?;
            }
            if let Some(topic) = &settings.description_topic {
                node.subscribe(topic, qos::latched(1), relay(&sender, Self::on_description))
                    .await?;
            }
            node.subscribe(
                "_internal/motion/wish",
                qos::reliable(5),
                relay(&sender, Self::on_wish),
            )
            .await?;
        }
        let switches = &settings.switches;
        let topics = switches.button.iter().chain(&switches.front).chain(&switches.rear);
        // Subscribed to from the start, a switch's topic is one that no script may publish to.
        for topic in topics.clone() {
            node.subscribe(topic, qos::sensor(), |_: Bool| {}).await?;
        }
        let follow_switches = try_join_all(topics.map(|topic| {
            let name = topic.clone();
            let on_switch =
                move |motion: &Self, Bool { data }, now| motion.on_switch(name.clone(), data, now);
            node.follow(topic, "std_msgs/msg/Bool", relay(&sender, on_switch))
        }));
        let read = async {
            while let Some(reading) = readings.recv().await {
                reading(self, self.now());
            }
            Ok(())
        };
        tokio::try_join!(follow_switches, read).map(drop)
    }

    fn on_odometry(&self, odometry: Odometry, now: Now) {
        let geometry_msgs::msg::Pose { position, orientation } = odometry.pose.pose;
        let yaw = (ros::rotation(&orientation) * DVec3::X).truncate().to_angle();
        let pose = Pose { position: DVec2::new(position.x, position.y), yaw };
        self.control.borrow_mut().base.sensors.on_odometry(pose, now.steady);
    }

    fn on_scan(&self, scan: LaserScan, now: Now) {
        let LaserScan { header, angle_min, angle_increment, range_min, range_max, ranges, .. } =
            scan;
        let scan = Scan {
            frame: header.frame_id,
            angle_min,
            angle_increment,
            range_min,
            range_max,
            ranges,
        };
        let mut control = self.control.borrow_mut();
        let age = if control.settings.lidar.check_stamps {
            self.node.clock.age(&header.stamp)
        } else {
            Duration::ZERO
        };
        control.base.on_scan(scan, age, now);
    }

    fn on_frames(&self, links: Vec<Link>, _: Now) {
        self.control.borrow_mut().base.sensors.frames.extend(links);
    }

    fn on_switch(&self, topic: String, is_on: bool, now: Now) {
        let mut control = self.control.borrow_mut();
        let is_button = control.settings.switches.button.as_ref() == Some(&topic);
        if is_on && is_button && !control.is_estopped() {
            self.button_pressed.notify_one();
        }
        control.base.sensors.on_switch(topic, is_on, now.steady);
    }

    fn on_joint_states(&self, JointState { name, position, .. }: JointState, now: Now) {
        let control = &mut *self.control.borrow_mut();
        control.joints.states.report(
            name.into_iter().zip(position).collect(),
            &control.settings,
            now.steady,
        );
    }

    fn on_description(&self, description: std_msgs::String, _: Now) {
        match urdf::limits(&description.data) {
            Ok(limits) => self.control.borrow_mut().joints.states.described = limits,
            Err(failure) => {
                warn!("robot_description is not a URDF, so it gives no joint limits: {failure}")
            }
        }
    }

    fn on_wish(&self, JointWish { source, joints, positions }: JointWish, now: Now) {
        let reflex = if source == JointWish::GAZE as u8 { Reflex::Gaze } else { Reflex::Sway };
        let wished = self.control.borrow_mut().wish(
            reflex,
            joints.into_iter().zip(positions).collect(),
            now,
        );
        if let Err(reason) = wished
            && self.last_complaint.replace(reason.clone()) != reason
        {
            warn!("{reason}");
        }
    }
}

/// A subscription's callback that has `handle` run on the control's thread.
fn relay<T: Send + 'static, F: Fn(&Motion, T, Now) + Clone + Send + 'static>(
    readings: &mpsc::Sender<Reading>,
    handle: F,
) -> impl FnMut(T) + Clone + Send + use<T, F> {
    let readings = readings.clone();
    move |message| {
        let handle = handle.clone();
        // A full queue means that the control has stalled, and then the sensors should look stale.
        let _ = readings.try_send(Box::new(move |motion, now| handle(motion, message, now)));
    }
}
