<?xml version="1.0"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <!--
    Fast DDS announces a new node just before it starts to listen. Nodes on the same host answer once, too soon, and
    not again for up to 3 s. Any limit on throughput, even one that is never reached, gives the announcement to another
    thread, so that listening starts first. Topics are still sent directly.
  -->
  <participant profile_name="loop_closure" is_default_profile="true">
    <rtps>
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
