<?xml version="1.0"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <!--
    Shared memory holds 512 KB by default. A larger message overwrites its own start, which must then be sent again.
    Only this transport is named: ROS adds the network's, and may keep it to this host.
  -->
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>loop_closure</transport_id>
      <type>SHM</type>
      <segment_size>4194304</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <!--
    Fast DDS announces a new node just before it starts to listen. Nodes on the same host answer once, too soon, and
    not again for up to 3 s. Any limit on throughput, even one that is never reached, gives the announcement to another
    thread, so that listening starts first. Topics are still sent directly.
  -->
  <participant profile_name="loop_closure" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>loop_closure</transport_id></userTransports>
      <throughputController>
        <bytesPerPeriod>1000000000</bytesPerPeriod>
        <periodMillisecs>1000</periodMillisecs>
      </throughputController>
    </rtps>
  </participant>
  <!-- By default it takes up to 3 s to notice that a reliable message was lost. -->
  <publisher profile_name="loop_closure" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>250000000</nanosec></heartbeatPeriod>
    </times>
  </publisher>
</profiles>
