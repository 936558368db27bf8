/* A Video4Linux camera for LD_PRELOAD, whose every frame is grey at level 200.

   The file CAMERA_FILE is its device and holds its buffers. CAMERA_JPEG, if set, names a JPEG that it offers
   beside raw RGB. After each opening it gives CAMERA_FRAMES frames and stalls. It tells stdout its format. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WIDTH = 64, HEIGHT = 64, SIZE = WIDTH * HEIGHT * 3, BUFFERS = 32 };
static unsigned char frame[SIZE];
static int length, given, queued[BUFFERS];

static int fail(int code) { errno = code; return -1; }

static int set_format(struct v4l2_pix_format *format) {
    int is_jpeg = getenv("CAMERA_JPEG") && format->pixelformat == V4L2_PIX_FMT_MJPEG;
    format->width = WIDTH, format->height = HEIGHT, format->field = V4L2_FIELD_NONE;
    format->pixelformat = is_jpeg ? V4L2_PIX_FMT_MJPEG : V4L2_PIX_FMT_RGB24;
    memset(frame, 200, length = SIZE);
    if (is_jpeg) {
        FILE *file = fopen(getenv("CAMERA_JPEG"), "rb");
        length = fread(frame, 1, SIZE, file);
        fclose(file);
    }
    return 0;
}

static int dequeue(int fd, struct v4l2_buffer *buffer) {
    if (given >= atoi(getenv("CAMERA_FRAMES"))) {
        if (!(fcntl(fd, F_GETFL) & O_NONBLOCK)) pause();
        return fail(EAGAIN);
    }
    usleep(20000);
    for (int index = 0; index < BUFFERS; index++) {
        if (!queued[index]) continue;
        queued[index] = 0, given++;
        buffer->index = index, buffer->bytesused = length;
        buffer->timestamp = (struct timeval){given / 30, given % 30 * 33333};
        return pwrite(fd, frame, length, index * SIZE) == length ? 0 : -1;
    }
    return fail(EAGAIN);
}

int ioctl(int fd, unsigned long request, void *argument) {
    struct v4l2_buffer *buffer = argument;
    if (_IOC_TYPE(request) != 'V')
        return ((int (*)(int, unsigned long, void *))dlsym(RTLD_NEXT, "ioctl"))(fd, request, argument);
    switch ((unsigned)request) {
    case VIDIOC_QUERYCAP:
        ((struct v4l2_capability *)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT: return set_format(&((struct v4l2_format *)argument)->fmt.pix);
    case VIDIOC_G_INPUT: *(int *)argument = 0; return 0;
    case VIDIOC_REQBUFS: ((struct v4l2_requestbuffers *)argument)->count = BUFFERS; return 0;
    case VIDIOC_QUERYBUF: buffer->length = SIZE, buffer->m.offset = buffer->index * SIZE; return 0;
    case VIDIOC_QBUF: queued[buffer->index] = 1; return 0;
    case VIDIOC_DQBUF: return dequeue(fd, buffer);
    case VIDIOC_STREAMON: given = 0; return dprintf(1, length == SIZE ? "raw\n" : "jpeg\n") < 0;
    case VIDIOC_G_PARM:
        ((struct v4l2_streamparm *)argument)->parm.capture.timeperframe = (struct v4l2_fract){1, 30};
        return 0;
    case VIDIOC_S_INPUT: case VIDIOC_ENUMINPUT: case VIDIOC_S_PARM: case VIDIOC_STREAMOFF: return 0;
    default: return fail(ENOTTY);
    }
}
