<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-sigmf">
    <comment>SigMF archive</comment>
    <sub-class-of type="application/x-tar"/>
    <icon name="wavefall"/>
    <glob pattern="*.sigmf"/>
  </mime-type>
  <mime-type type="application/x-sigmf-meta">
    <comment>SigMF metadata</comment>
    <sub-class-of type="application/json"/>
    <icon name="wavefall"/>
    <glob pattern="*.sigmf-meta"/>
  </mime-type>
  <mime-type type="application/x-sigmf-data">
    <comment>SigMF samples</comment>
    <icon name="wavefall"/>
    <glob pattern="*.sigmf-data"/>
  </mime-type>
  <mime-type type="application/x-iq-samples">
    <comment>Raw IQ samples</comment>
    <icon name="wavefall"/>
    <glob pattern="*.cu8"/>
    <glob pattern="*.cs8"/>
    <glob pattern="*.ci8"/>
    <glob pattern="*.sc8"/>
    <glob pattern="*.c8"/>
    <glob pattern="*.cu16"/>
    <glob pattern="*.cs16"/>
    <glob pattern="*.ci16"/>
    <glob pattern="*.sc16"/>
    <glob pattern="*.c16"/>
    <glob pattern="*.cs32"/>
    <glob pattern="*.ci32"/>
    <glob pattern="*.sc32"/>
    <glob pattern="*.cf32"/>
    <glob pattern="*.fc32"/>
    <glob pattern="*.cf64"/>
    <glob pattern="*.fc64"/>
    <glob pattern="*.cfile"/>
    <glob pattern="*.complex"/>
    <glob pattern="*.complex16s"/>
    <glob pattern="*.complex16u"/>
    <glob pattern="*.complex32s"/>
    <glob pattern="*.complex32u"/>
    <!-- As gqrx names them. A camera's *.raw is a shorter match, and so loses. -->
    <glob pattern="*_fc.raw"/>
  </mime-type>
</mime-info>
