package dev.vbash;

import java.io.InterruptedIOException;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.spi.AbstractInterruptibleChannel;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * One call, which can be stopped before it starts or while it runs.
 *
 * <p>It is a channel because that is the one way to hear of an interrupt while a thread is in native code.
 */
final class Turn extends AbstractInterruptibleChannel {
    /** How long an interrupting thread may take to get from waking this one to closing the channel. */
    private static final long INTERRUPT_DELAY_SECONDS = 2;

    private final Gate gate;
    private final CountDownLatch interrupted = new CountDownLatch(1);
    private volatile boolean started;
    private volatile boolean stopped;

    Turn(Gate gate) {
        this.gate = gate;
    }

    static BashException cancelled() {
        return new BashException(BashException.CANCELLED, "execution cancelled");
    }

    void stop() {
        stopped = true;
        gate.stopIfRunning(this);
    }

    boolean isStopped() {
        return stopped;
    }

    boolean hasStarted() {
        return started;
    }

    void watchForInterrupt() {
        started = true;
        begin();
    }

    /** Whether a stream threw this because the calling thread was interrupted. */
    boolean isInterruptBehind(Throwable thrown) {
        if (!isOpen() || Thread.currentThread().isInterrupted()) {
            return true;
        }
        // Thread.interrupt wakes its target first, and closes the channel afterwards. A stream's own timeout
        // throws the same type, and then nothing comes.
        try {
            return thrown instanceof InterruptedIOException
                    && interrupted.await(INTERRUPT_DELAY_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException arrived) {
            return true;
        }
    }

    void endWatch() {
        try {
            end(true);
        } catch (AsynchronousCloseException closed) {
            // The call's own result tells whether the interrupt came in time.
        }
    }

    @Override
    protected void implCloseChannel() {
        interrupted.countDown();
        stop();
    }
}
