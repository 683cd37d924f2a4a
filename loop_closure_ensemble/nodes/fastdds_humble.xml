<?xml version="1.0"?>
<!--
  fastdds_jazzy.xml without its participant. Fast DDS 2.6 can put one announcement in a sending thread's queue twice,
  which corrupts the queue.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <publisher profile_name="loop_closure" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>250000000</nanosec></heartbeatPeriod>
    </times>
  </publisher>
</profiles>
