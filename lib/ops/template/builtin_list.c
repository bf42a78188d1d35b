#include "common/embed.h"
#include "ops/template/builtin.h"
#include "ops/template/settings.h"

EMBED_FILE(start_desktop, "deploy/sandbox/start-desktop");

const struct builtin_template builtin_templates[] = {
    {
        .name = "desktop",
        .description = "A running X screen with a window manager, a terminal, xdotool and scrot.",
        .env = "{\"DISPLAY\": \":0\"}",
        .image = &template_config.desktop_image,
        .programs = "Xvfb openbox xdpyinfo xprop xdotool scrot xterm",
        .advice = "The operator can set DESKTOP_IMAGE to Emberpod's desktop image, or on the "
                  "local stack run `make desktop` in a checkout, or `sudo apt-get install xvfb "
                  "openbox x11-utils xdotool scrot xterm`",
        /* It is kept, to start the screen again after a pause. */
        .script = "if ! command -v start-desktop >/dev/null; then\n"
                  "    mkdir -p ~/.local/bin\n"
                  "    printf %s \"$1\" >~/.local/bin/start-desktop\n"
                  "    chmod +x ~/.local/bin/start-desktop\n"
                  "fi\n"
                  "sh -c \"$1\"",
        .file = start_desktop,
    },
    {
        .name = "node-basic",
        .description = "Node.js with npm. Global packages go under the home directory.",
        .env = "{\"NPM_CONFIG_PREFIX\": \"/home/user/.local\","
               " \"NPM_CONFIG_UPDATE_NOTIFIER\": \"false\", \"NPM_CONFIG_FUND\": \"false\"}",
        .programs = "node npm",
        .advice = "Name an image that has them, or have Debian's nodejs and npm installed",
        .script = "",
    },
    {
        .name = "python-basic",
        .description = "Python 3, also as python, with pip. Packages go under the home directory.",
        .env = "{\"PYTHONUNBUFFERED\": \"1\", \"PIP_BREAK_SYSTEM_PACKAGES\": \"1\","
               " \"PIP_DISABLE_PIP_VERSION_CHECK\": \"1\"}",
        .programs = "python3 pip",
        .advice = "Name an image that has them, or have Debian's python3-pip installed",
        .script = "command -v python >/dev/null && exit\n"
                  "mkdir -p ~/.local/bin\n"
                  "ln -sf \"$(command -v python3)\" ~/.local/bin/python",
    },
};

const size_t builtin_template_count = ARRAY_SIZE(builtin_templates);
