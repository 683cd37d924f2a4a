<?xml version="1.0"?>
<!--
  fastdds_jazzy.xml without its limit on throughput. Fast DDS 2.6 can put one announcement in a sending thread's
  queue twice, which corrupts the queue.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>loop_closure</transport_id>
      <type>SHM</type>
      <segment_size>4194304</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="loop_closure" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>loop_closure</transport_id></userTransports>
    </rtps>
  </participant>
  <publisher profile_name="loop_closure" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>250000000</nanosec></heartbeatPeriod>
    </times>
  </publisher>
</profiles>
