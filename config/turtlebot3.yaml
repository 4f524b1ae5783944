# TurtleBot 3 Burger, with the Waffle Pi's figures in comments. NOT RUN ON HARDWARE: written from
# ROBOTIS's published sources, which docs/robots.md lists. Try it first with the wheels off the floor.
#
# The base has no command timeout, so it keeps its last velocity while nothing can reach it. Run these
# nodes on the robot, not across Wi-Fi.

/**/brain:
  ros__parameters:
    # auto: the provider whose key is set, else llama.cpp on this machine.
    model: {provider: auto}
    persona: {name: Turtle, type: Wheeled}

/**/perception:
  ros__parameters:
    # From turtlebot3_bringup's camera.launch.py format:=BGR888. With no camera, set it to "".
    camera: {topic: camera/image_raw/compressed}

/**/motion:
  ros__parameters:
    base:
      cmd_vel_topic: cmd_vel
      message: auto             # TwistStamped on Jazzy, Twist on Humble
      frame: base_link          # brought up in the namespace tb3, it is tb3/base_link
      max_linear: 0.22          # Waffle Pi: 0.26
      max_angular: 1.6          # the base allows 2.84; Waffle Pi: 1.82
      # The lidar sees nothing within 0.16 m of itself, which is 0.09 m past the robot's front.
      stop_distance: 0.25
    # From the axle, which is near the front. Waffle Pi: {front: 0.09, rear: 0.2, width: 0.31}
    footprint: {front: 0.04, rear: 0.11, width: 0.18}
    # Full speed is twice this. Waffle Pi: 13.0
    calibration: {cm_per_second: 11.0}
    odometry: {topic: odom}
    # 5 scans a second, so one lost scan is borne and two stop the base. TF places base_scan.
    # In a namespace, the LDS-03's frame has no prefix, so TF cannot. Add yaw: 0.0 and x: -0.032.
    lidar: {topic: scan, timeout: 0.5}

# With Nav2 running, this lets the robot remember places and go to them. See docs/commands.md.
# /**/skill_bridge:
#   ros__parameters:
#     allow: ["navigate_to_pose"]
