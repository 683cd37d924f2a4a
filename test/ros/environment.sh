#!/bin/sh
# Build .venv-ros, the environment in which test/ros runs. Usage: environment.sh [PYTHON]
#
# With a ROS 2 installation sourced, that is the ROS under test. Otherwise ROS comes from wheels, which
# re-execute every Python process beside them and need OpenCV 4: hence an environment of their own.
set -eu
cd "$(dirname "$0")/../.."
python=${1:-python3}
venv=$PWD/.venv-ros

if [ -n "${ROS_DISTRO:-}" ]; then
    "$python" -m venv --clear --system-site-packages "$venv"
    "$venv/bin/python" -m pip install --quiet "numpy<2" pytest colcon-common-extensions --editable .
    exit
fi

"$python" -m venv --clear "$venv"
"$venv/bin/python" -m pip install --quiet pytest colcon-common-extensions --editable . --requirement test/ros/requirements.txt

# The wheels name include folders of the machine that built them.
sed -i 's|"/opt/python/[^"]*"|""|' "$venv"/share/*/cmake/export_*__rosidl_generator_pyExport.cmake

# The wheels lack tf2_msgs and vision_msgs.
export PATH="$venv/bin:$PATH" AMENT_PREFIX_PATH="$venv" CMAKE_PREFIX_PATH="$venv"
for package in tf2_msgs vision_msgs; do
    build=$venv/build/$package
    {
        cmake -S "test/ros/interfaces/$package" -B "$build" -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX="$venv" \
            -DPython3_EXECUTABLE="$venv/bin/python" &&
            cmake --build "$build" --parallel 2 --target install
    } >"$venv/build.log" 2>&1 || { cat "$venv/build.log"; exit 1; }
done
rm -r "$venv/build"
