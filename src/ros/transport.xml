<dds>
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>udp</transport_id>
        <type>UDPv4</type>
        <receiveBufferSize>{buffer}</receiveBufferSize>
        {confinement}
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="autonomous_ai" is_default_profile="true">
      <rtps>
        <userTransports><transport_id>udp</transport_id></userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
        <builtin>
          <!-- A newcomer often misses the one reply to its greeting, and then waits for this. The default is 3 s. -->
          <discovery_config>
            <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
          </discovery_config>
          {discovery}
        </builtin>
      </rtps>
    </participant>
  </profiles>
</dds>
