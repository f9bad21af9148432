import { Button } from "../design/Button";
import { Notice } from "../design/Notice";
import { CardRow, Page, Section } from "../design/Page";
import { toastError } from "../design/toast";
import { useShell } from "../shell/store";
import { Text } from "../text/Text";
import { startSample } from "../welcome/sample";
import { Connections } from "./Connections";
import { Health } from "./Health";
import { Desktop, Notifications, SavedMessages } from "./Preferences";

export default function SettingsScreen() {
  const status = useShell((state) => state.status);
  if (!status) return null;
  const { preferences, broken_preferences } = status;
  return (
    <Page title="Settings">
      {broken_preferences && (
        <Notice tone="ask">
          The defaults are in use until this file is mended or removed. <Text>{broken_preferences}</Text>
        </Notice>
      )}
      <Connections />
      <Health />
      <Notifications preferences={preferences} />
      <Desktop preferences={preferences} />
      <SavedMessages preferences={preferences} />
      <Section title="About">
        <div className="card">
          <CardRow title={`Sayso ${status.version}`} hint={`Your answers are recorded as ${status.actor}.`}>
            {!status.sample && (
              <Button onClick={() => void startSample().catch(toastError)}>Try a sample</Button>
            )}
          </CardRow>
        </div>
      </Section>
    </Page>
  );
}
